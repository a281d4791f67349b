#include "verify/verify.h"

#include "commands.h"
#include "outcome.h"
#include "report/log.h"
#include "run_output.h"
#include "task/task.h"
#include "task_files.h"

namespace rowlift::app {
namespace {

// Logs and reports the verdict, and returns the exit status.
int announce(const Verdict& verdict, const Cancellation& cancellation, ReportOutput& output) {
  for (const std::string& warning : verdict.warnings) log::warning(verdict.task + ": " + warning);
  int status = kSuccess;
  if (verdict.error) {
    log::error(verdict.task, *verdict.error);
    status = exit_status(*verdict.error, cancellation);
  } else if (verdict.matches()) {
    log::info(verdict.task + ": " + verdict.summary());
  } else {
    log::problem(verdict.task + ": " + verdict.summary());
    status = kDifferent;
  }
  return graver(status, output.write(verdict.task, Report(verdict.task).run_id, verdict.json()));
}

Verdict verdict_on(const TaskSpec& task, Cancellation& cancellation) {
  try {
    return verify_task(task, cancellation);
  } catch (const std::exception&) {
    return {.task = task.name, .error = current_error()};
  }
}

}  // namespace

int verify(const FileOptions& files, const std::optional<std::string>& report_path,
           Cancellation& cancellation) {
  ReportOutput output(report_path);
  const TaskFile file = read_task_file(files.paths.front(), files);
  const ConnectionReuse reuse(file.has_many ? 1 : 0);
  std::vector<TaskSpec> tasks;
  try {
    if (!file.problems.empty()) throw error_of(file.problems);
    if (file.is_pipeline) {
      throw Error(ErrorCode::usage, "`verify` compares the tables of tasks, not of a pipeline",
                  "Write a full_refresh task between the two tables, and verify that.");
    }
    tasks = chosen_tasks(file, files.choice, cancellation);
  } catch (const std::exception&) {
    return announce({.task = file.name, .error = current_error()}, cancellation, output);
  }
  int status = kSuccess;
  for (const TaskSpec& task : tasks) {
    status = graver(status, announce(verdict_on(task, cancellation), cancellation, output));
    if (cancellation.signal() != 0) return kSignalBase + cancellation.signal();
  }
  return status;
}

}  // namespace rowlift::app
