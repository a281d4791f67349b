#pragma once

#include "load/plan.h"
#include "report/rejects_file.h"
#include "report/report.h"

namespace rowlift {

// Carries out on_row_error and max_failed_rows.
class RowErrors {
 public:
  // All three must outlive it.
  RowErrors(const TaskSpec& spec, const Plan& plan, Report& report);

  // Drops every row in silence. A key that cannot be stored is not in the table either.
  static RowErrors for_key_scan(const TaskSpec& spec, const Plan& plan, Report& report);

  bool skips() const { return spec_.skip_bad_rows || silent_; }

  // Records the row, or throws the error that ends the run. Its values may be missing.
  void add(const RejectedRow& row);

  // Call it before the commit.
  void sync() { file_.sync(); }

 private:
  const TaskSpec& spec_;
  const Plan& plan_;
  Report& report_;
  RejectsFile file_;
  int64_t rows_before_;  // Those of the run's earlier transactions.
  bool silent_ = false;
};

}  // namespace rowlift
