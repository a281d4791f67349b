#pragma once

#include "harness/sandbox.h"

namespace rowlift::test {

// The five modes, `resumable` and `transform`.
Strings trial_loads();

// One task that is run again and again over new data, so that something can go wrong each time.
class Trial {
 public:
  // Makes the tables and loads them once. `load` is one of trial_loads().
  Trial(Sandbox& box, std::string load, const std::string& source_uri = "");

  const Task& task() const { return task_; }

  // Gives the source three new rows.
  void change_source();

  // Whatever befell the run: the destination is wholly old or wholly new, the watermark and the
  // report agree with it, and the next run finishes the job.
  void check_aftermath(const Outcome& outcome);

 private:
  std::string rows();
  long arrived();
  void check_finished();
  void check_watermark(int generation);

  Sandbox& box_;
  std::string load_;
  Task task_;
  int generation_ = 0;
  std::string old_rows_;
  long old_count_ = 0;
};

}  // namespace rowlift::test
