#pragma once

#include <string>
#include <vector>

namespace rowlift {

// One line of a file of reports.
struct PastReport {
  std::string task;
  std::string status;
  std::string file;               // Empty unless the run had several.
  bool is_of_whole_file = false;  // It stands for each task of the file that has no report.
  bool more_follow = false;
  std::string line;

  bool committed() const { return status == "success" || status == "partial"; }
};

// What a file of reports says of an earlier run.
class PastRun {
 public:
  // `text` is that of the file `name`: reports one after another, or a list of them, however they
  // are spread over lines. Throws `usage`.
  PastRun(const std::string& name, const std::string& text);

  // Of several reports, the last. `path` is that of the task's file.
  const PastReport* of_task(const std::string& path, const std::string& task) const;
  const PastReport* of_file(const std::string& path, const std::string& name) const;
  // Whether these are the reports that a run had printed by the time that it was killed.
  bool was_cut_short() const { return reports_.back().more_follow; }

  const std::vector<PastReport>& reports() const { return reports_; }

 private:
  const PastReport* find(const std::string& path, const std::string& name, bool whole) const;

  std::vector<PastReport> reports_;
};

}  // namespace rowlift
