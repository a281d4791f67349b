#include "run_output.h"

#include "outcome.h"
#include "report/log.h"
#include "report/metrics.h"
#include "report/output_file.h"
#include "report/summary.h"

namespace rowlift::app {
namespace {

void require_output(const std::string& flag, const std::optional<std::string>& path) {
  try {
    if (path) OutputFile::require_writable(*path);
  } catch (const Error& error) {
    throw Error(ErrorCode::usage, flag + ": " + error.what(), error.hint());
  }
}

}  // namespace

ReportOutput::ReportOutput(std::optional<std::string> pattern) : pattern_(std::move(pattern)) {
  require_output("--report", pattern_);
}

int ReportOutput::write(const std::string& task, const std::string& run_id,
                        const std::string& json) {
  const std::string line = json + "\n";
  try {
    if (pattern_) {
      const std::string path = with_run_id(*pattern_, run_id);
      OutputFile::replace(path, written_[path] += line);
    } else {
      log::show_status("");
      print(line);
    }
    return kSuccess;
  } catch (const Error& error) {
    log::error(task, error);
    std::fputs(line.c_str(), stderr);
    return kFailed;
  }
}

RunOutput::RunOutput(const RunOptions& options)
    : report_output_(options.report_path), metrics_path_(options.metrics_path) {
  require_output("--metrics-file", metrics_path_);
}

int RunOutput::add(const Report& finished) {
  const int status = report_output_.write(finished.task, finished.run_id, finished.json());
  finished_.push_back(finished);
  write_metrics(finished_);
  return status;
}

void RunOutput::refresh(const Report& running) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_refresh_) return;
  next_refresh_ = now + std::chrono::seconds(1);
  write_metrics({&running, 1});
}

void RunOutput::summarise() const { show_summary(finished_); }

// Metrics are no reason to stop a load.
void RunOutput::write_metrics(std::span<const Report> reports) {
  try {
    if (metrics_path_) OutputFile::replace(*metrics_path_, metrics_text(reports));
    metrics_failed_ = false;
  } catch (const Error& error) {
    if (!std::exchange(metrics_failed_, true)) log::error("--metrics-file", error);
  }
}

}  // namespace rowlift::app
