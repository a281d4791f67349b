#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "connector/change_source.h"

namespace rowlift {

// Reads a followed source in a thread of its own, a bounded way ahead of the sink, and keeps the
// source's connection alive while the sink is busy.
class ReadAhead {
 public:
  ReadAhead(ChangeSource& source, Offset acknowledged);
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead();  // Passes on the last acknowledgement.

  // One comes several times a second, if need be with no change. Throws what the source threw,
  // after the batches before it.
  ChangeBatch next();
  void acknowledge(Offset offset);

 private:
  void read();

  ChangeSource& source_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<ChangeBatch, size_t>> batches_;
  size_t bytes_ = 0;
  Offset acknowledged_;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace rowlift
