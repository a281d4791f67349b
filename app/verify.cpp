#include "verify/verify.h"

#include "commands.h"
#include "outcome.h"
#include "report/log.h"
#include "run_output.h"
#include "task/task.h"
#include "task_files.h"
#include "verify/repair.h"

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

int verify(const FileOptions& files, const std::optional<std::string>& report_path, bool repairs,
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
  std::vector<Verdict> held;  // Until the repair.
  for (size_t at = 0; at < tasks.size() && cancellation.signal() == 0; ++at) {
    const Verdict verdict = verdict_on(tasks[at], cancellation);
    if (repairs) {
      held.push_back(verdict);
    } else {
      status = graver(status, announce(verdict, cancellation, output));
    }
  }
  try {
    if (repairs && cancellation.signal() == 0) repair_tasks(tasks, held, cancellation);
  } catch (const std::exception&) {
    held.push_back({.task = file.name, .error = current_error()});
  }
  for (const Verdict& verdict : held)
    status = graver(status, announce(verdict, cancellation, output));
  return cancellation.signal() != 0 ? kSignalBase + cancellation.signal() : status;
}

}  // namespace rowlift::app
