#pragma once

#include <memory>

#include "report/report.h"
#include "task/plan/plan.h"

namespace rowlift {

// The rows that a refresh replaces. Under on_row_error: skip they are set aside before the table is
// cleared, so that a rejected row's stored one can be put back.
class OldRows {
 public:
  // All three must outlive it.
  OldRows(const Plan& plan, Transaction& transaction, Report& report);
  OldRows(const OldRows&) = delete;
  OldRows& operator=(const OldRows&) = delete;

  // Notes a rejected row, by the values of Layout::spared_key. Call it before restore().
  void spare(int64_t ordinal, const TextRow& key);
  void spare_staged(const RejectedRow& row);

  void save();     // Call it before the table is cleared,
  void restore();  // and this once the new rows are in.

 private:
  const Plan& plan_;
  Transaction& transaction_;
  Report& report_;
  Layout layout_;
  std::unique_ptr<Stage> stage_;    // Null if there is no key.
  std::optional<Refusal> unsaved_;  // It matters only if some row is rejected.
  int64_t without_key_ = 0;
};

}  // namespace rowlift
