#pragma once

#include "task/late/open_transactions.h"
#include "task/state/watermark_column.h"

namespace rowlift {

// What the source's digests say of the rows at and below the watermark.
struct LateSurvey {
  std::vector<ValueSpan> changed;  // In ascending order, with NULL last.
  // How many rows those spans held when they were last read, if that is known.
  std::optional<int64_t> rows_before;
  int64_t intact_rows = 0;  // In the other ranges.
  bool has_ids = false;  // They could have started again, and `state adopt` has not said otherwise.
  // The table's storage is new, or its greatest id lies below the watermark.
  bool may_have_restarted = false;
  LateWindow window;  // For the next run.
};

// Compares `window` with the source, and digests the window that follows it. It must come before
// the rows are read: without a snapshot, a row that arrives between the two is then read twice at
// worst, and never taken for loaded. Throws source_changed if the source's ids have started again.
LateSurvey survey_window(const WatermarkColumn& column, const LateWindow& window,
                         const WatermarkColumn::Text& watermark, const OpenTransactions& open);

[[noreturn]] void refuse_restarted_ids(const WatermarkColumn& column, const std::string& watermark);

// For a run that reads every row.
LateWindow first_window(const WatermarkColumn& column, const OpenTransactions& open);

}  // namespace rowlift
