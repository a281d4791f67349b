#include "run_ledger.h"

namespace rowlift::app {
namespace {

std::string unfinished_line(Report report) {
  report.skip("not finished: the run is still going, or was killed");
  return report.json() + "\n";
}

}  // namespace

// In a retry, the earlier reports say which of the file's tasks are left.
void RunLedger::expect_file(const std::string& path, const Report& whole) {
  files_.emplace(path, earlier_ != nullptr ? "" : unfinished_line(whole));
}

void RunLedger::expect_tasks(const std::string& path, const std::string& name,
                             const std::vector<Report>& tasks, bool chose_all) {
  if (const auto file = files_.find(path); file != files_.end()) files_.erase(file);
  if (earlier_ != nullptr && chose_all) superseded_.insert(earlier_->of_file(path, name));
  for (const Report& task : tasks) {
    const bool has_line = earlier_ != nullptr && earlier_->of_task(path, task.task) != nullptr;
    tasks_[{path, task.task}] = has_line ? "" : unfinished_line(task);
  }
}

void RunLedger::doubt(const std::string& path, Report report) {
  report.fail(Error(ErrorCode::commit_unknown, "the run is committing, or was killed as it did",
                    "If it has ended, look at the table before you run the task again."));
  supersede(path, report);
  tasks_[{path, report.task}] = report.json() + "\n";
}

void RunLedger::settle(const std::string& path, const Report& finished) {
  supersede(path, finished);
  if (tasks_.erase({path, finished.task}) > 0) return;
  if (const auto file = files_.find(path); file != files_.end()) files_.erase(file);
  needs_earlier_ = true;
}

// That a task was not run says nothing of whether its earlier run committed.
void RunLedger::supersede(const std::string& path, const Report& report) {
  if (earlier_ == nullptr) return;
  const PastReport* past = report.load_mode ? earlier_->of_task(path, report.task)
                                            : earlier_->of_file(path, report.task);
  if (past == nullptr) return;
  if (past->committed() || (past->status == "unknown" && report.status == Status::skipped)) {
    needs_earlier_ = true;
  } else {
    superseded_.insert(past);
  }
}

std::string RunLedger::lines(bool with_earlier) const {
  std::string text;
  for (const auto& [task, line] : tasks_) text += line;
  for (const auto& [path, line] : files_) text += line;
  if (earlier_ == nullptr || !with_earlier) return text;
  for (const PastReport& report : earlier_->reports()) {
    if (!superseded_.contains(&report)) text += report.line + "\n";
  }
  return text;
}

}  // namespace rowlift::app
