#pragma once

#include <chrono>
#include <map>
#include <span>

#include "commands.h"

namespace rowlift::app {

// Sends reports to stdout or to --report, where those that share a path share its file.
class ReportOutput {
 public:
  // Throws `usage` if the file could not be written.
  explicit ReportOutput(std::optional<std::string> pattern);

  // A report that cannot go where it should still goes to stderr. Returns an exit status.
  int write(const std::string& task, const std::string& run_id, const std::string& json);

 private:
  std::optional<std::string> pattern_;
  std::map<std::string, std::string> written_;
};

// All that `run` tells of its work: reports, metrics and a summary.
class RunOutput {
 public:
  explicit RunOutput(const RunOptions& options);

  int add(const Report& finished);
  // Of a pipeline that is running. It may be called often.
  void refresh(const Report& running);
  void summarise() const;

 private:
  void write_metrics(std::span<const Report> reports);

  ReportOutput report_output_;
  std::optional<std::string> metrics_path_;
  std::vector<Report> finished_;
  std::chrono::steady_clock::time_point next_refresh_;
  bool metrics_failed_ = false;
};

}  // namespace rowlift::app
