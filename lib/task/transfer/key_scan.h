#pragma once

#include <memory>

#include "task/task.h"

namespace rowlift {

// The keys of the source rows that a filter keeps, in a stage of their own.
class KeyScan {
 public:
  // `scan` comes from plan_key_scan(), and must outlive it.
  KeyScan(Task& task, const Plan& scan, const Filter& filter, Transaction& transaction);

  Stage& stage() const { return *stage_; }
  int64_t bytes_read() const { return bytes_read_; }

 private:
  std::unique_ptr<Stage> stage_;
  int64_t bytes_read_ = 0;
};

}  // namespace rowlift
