#pragma once

#include "report/report.h"
#include "task/state/watermark.h"
#include "task/task.h"

namespace rowlift {

struct Extraction {
  int64_t last_ordinal = 0;        // The rows are numbered on from there.
  bool skips = false;              // A rejected row need not end the run.
  Watermark* watermark = nullptr;  // If set, it observes the rows.
  std::optional<int64_t> expected_rows;
};

// Converts what the readers read by `plan`, and sends it. Counts it in the report, and returns how
// many rows that were.
int64_t extract(std::vector<std::unique_ptr<Reader>> readers, const Task& task, const Plan& plan,
                TableWrite& write, Report& report, const Extraction& options);

// Sends the keys of the source rows that `filter` keeps, by a plan from plan_key_scan().
std::unique_ptr<TableWrite> scan_keys(const Task& task, const Plan& scan, const Filter& filter,
                                      Transaction& transaction, int64_t& bytes_read);

}  // namespace rowlift
