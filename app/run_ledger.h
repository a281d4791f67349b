#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "report/past_run.h"
#include "report/report.h"

namespace rowlift::app {

// What a file of reports must say of the tasks that have not ended, so that --retry-failed can
// trust it even if the run is killed.
class RunLedger {
 public:
  // `earlier` is the run that is being retried, if any, and must outlive the ledger.
  explicit RunLedger(const PastRun* earlier) : earlier_(earlier) {}

  // `path` is that of a task file. A report with no load_mode stands for all of its tasks.
  void expect_file(const std::string& path, const Report& whole);
  // Takes the place of expect_file(). `chose_all` is false under --select.
  void expect_tasks(const std::string& path, const std::string& name,
                    const std::vector<Report>& tasks, bool chose_all);
  // The task is about to commit, and from then on only its report can tell whether it did.
  void doubt(const std::string& path, Report report);
  void settle(const std::string& path, const Report& finished);

  bool expects_more() const { return !files_.empty() || !tasks_.empty(); }
  // The lines to put after the finished reports.
  std::string lines(bool with_earlier) const;
  // Whether the finished reports alone would have a further retry run committed tasks again.
  bool needs_earlier() const { return needs_earlier_; }

 private:
  void supersede(const std::string& path, const Report& report);

  const PastRun* earlier_;
  std::set<const PastReport*> superseded_;
  std::multimap<std::string, std::string> files_;                     // By path.
  std::map<std::pair<std::string, std::string>, std::string> tasks_;  // By path and name.
  bool needs_earlier_ = false;
};

}  // namespace rowlift::app
