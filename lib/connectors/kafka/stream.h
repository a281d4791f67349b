#pragma once

#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include "connectors/kafka/pass.h"

namespace rowlift::kafka {

// The followed topics, as batches.
//
// Each batch is a transaction of its own. Before the first, each range that a sink stored before a
// crash is read again, one after another and as one transaction: the same messages, though their
// partitions may interleave differently.
class Stream {
 public:
  // It stops at `head`, if there is one. `consumer` has started no partition.
  Stream(const ChangeSourceOptions& options, std::unique_ptr<Consumer> consumer,
         const SchemaLookup& lookup, const std::vector<FollowedTable>& tables,
         std::optional<TopicOffsets> head);

  void next(ChangeBatch& batch, std::chrono::milliseconds patience);
  void acknowledge(Offset offset);

 private:
  struct Replay {
    size_t topic_reader = 0;
    Bookmark end;
  };
  // Where the readers stood when the stream had reached an offset.
  struct Milestone {
    Offset reached = 0;
    std::vector<Place> places;
  };

  void begin_pass();
  void note_milestone();

  const ChangeSourceOptions& options_;
  std::optional<TopicOffsets> head_;
  std::deque<TopicReader> topic_readers_;
  std::deque<Replay> replays_;  // The pass is for the first of these, while there are any.
  std::unique_ptr<Consumer> first_consumer_;
  std::optional<Pass> pass_;
  Offset reached_ = 0;
  bool has_told_head_ = false;
  std::exception_ptr failure_;  // Thrown after the batch that came before it.

  std::deque<Milestone> milestones_;
  std::chrono::steady_clock::time_point milestone_at_;
};

}  // namespace rowlift::kafka
