#pragma once

#include "commands.h"
#include "config/task_file.h"
#include "run_output.h"

namespace rowlift::app {

// What one call of `run` asks of a task file.
struct TaskRun {
  const std::string& path;
  const TaskChoice& choice;
  const RunOptions& options;
  const PastRun* earlier;  // Under --retry-failed.
  RunOutput& output;
};

// The report of a file whose tasks did not start.
Report report_for(const TaskFile& file);

// Runs the chosen tasks of a valid file, and returns the exit status.
int run_tasks(const TaskFile& file, const TaskRun& request, Cancellation& cancellation);

}  // namespace rowlift::app
