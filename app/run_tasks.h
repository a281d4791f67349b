#pragma once

#include <functional>
#include <map>

#include "commands.h"
#include "config/task_file.h"

namespace rowlift::app {

// What one call of `run` asks of every task file.
struct TaskRun {
  const TaskChoice& choice;
  const RunOptions& options;
  // By task, under --retry-failed.
  std::optional<std::map<std::string, std::string>> earlier_statuses;
  // Takes each finished report, one at a time, and returns an exit status.
  std::function<int(const Report&)> output;
};

// The report of a file whose tasks did not start.
Report report_for(const TaskFile& file);

// Runs the chosen tasks of a valid file, and returns the exit status.
int run_tasks(const TaskFile& file, const TaskRun& request, Cancellation& cancellation);

}  // namespace rowlift::app
