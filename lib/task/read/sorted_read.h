#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "task/task.h"

namespace rowlift {

// One read in the plan's order, handed out in chunks of commit_every_rows. Where no index serves
// that order, asking the source for each chunk would have it go through all its rows each time.
class SortedRead {
 public:
  // Both references must outlive it.
  SortedRead(Task& task, const Plan& plan, Filter filter);

  // The next chunk. The first call starts the read, and the source is busy until it ends.
  std::vector<std::unique_ptr<Reader>> open_chunk();
  // Once a chunk has been read: the order's values in its last row, unless no rows follow.
  const std::optional<TextRow>& chunk_end() const { return chunk_end_; }

 private:
  class ChunkReader;

  Source& source();
  bool next(Batch& batch);
  TextRow order_of(size_t row) const;

  Task& task_;
  const Plan& plan_;
  ReadRequest request_;  // The plan's columns, and then those of the order.
  std::unique_ptr<Source> own_source_;
  std::unique_ptr<Reader> reader_;
  Batch held_;
  size_t next_row_ = 0;
  int64_t taken_ = 0;  // Into this chunk.
  int64_t rank_ = 0;   // Of the last row taken, as is the next.
  TextRow last_;
  std::optional<TextRow> chunk_end_;
};

}  // namespace rowlift
