#include <algorithm>

#include "commands.h"
#include "core/failure_point.h"
#include "outcome.h"
#include "report/log.h"
#include "report/past_run.h"
#include "run_output.h"
#include "run_tasks.h"
#include "task_files.h"

namespace rowlift::app {
namespace {

int follow(const PipelineSpec& spec, const FileOptions& files, const RunOptions& options,
           Cancellation& cancellation, RunOutput& output, Report& report) {
  report.warnings = spec.warnings;
  try {
    if (files.paths.size() > 1 || options.retried_report) {
      throw Error(ErrorCode::usage, "a pipeline runs in a process of its own",
                  "Name its file alone, without --retry-failed.");
    }
    refuse_choice_for_pipeline(files.choice);
    PipelineOptions watched = options.pipeline;
    watched.on_progress = [&] { output.refresh(report); };
    run_pipeline(spec, watched, cancellation, report);
    report.succeed();
    return report.status == Status::partial && !options.partial_ok ? kPartial : kSuccess;
  } catch (const std::exception&) {
    const Error error = current_error();
    report.fail(error);
    log::error(report.task, error);
    return exit_status(error, cancellation);
  }
}

}  // namespace

int run(const FileOptions& files, const RunOptions& options, Cancellation& cancellation) {
  RunOutput output(options);
  TaskRun request{files.choice, options};
  if (options.retried_report) request.earlier_statuses = read_statuses(*options.retried_report);
  request.output = [&](const Report& report) {
    reach_failure_point("before_report");
    return output.add(report);
  };
  std::vector<TaskFile> read;
  for (const std::string& path : files.paths) read.push_back(read_task_file(path, files));
  const bool all_valid = std::ranges::all_of(read, [&](const TaskFile& file) {
    return file.problems.empty() && (!file.pipeline || read.size() == 1);
  });

  int status = all_valid ? kSuccess : kInvalid;
  for (const TaskFile& file : read) {
    if (all_valid && !file.tasks.empty()) {
      status = graver(status, run_tasks(file, request, cancellation));
      continue;
    }
    Report report = report_for(file);
    if (file.is_pipeline) report.tables.emplace();
    if (file.pipeline) {
      status = graver(status, follow(*file.pipeline, files, options, cancellation, output, report));
    } else if (file.tasks.empty()) {
      report.fail(error_of(file.problems));
    } else {
      report.skip("not run, because another file is invalid");
    }
    status = graver(status, output.add(report));
  }
  output.summarise();
  return status;
}

}  // namespace rowlift::app
