#pragma once

#include "task/late/open_transactions.h"
#include "task/state/watermark_column.h"

// Where the window for late rows starts, and how it is divided.
namespace rowlift {

struct WindowRanges {
  std::vector<LateWindow::Range> ranges;  // With no digests.
  std::vector<LateWindow::PendingStart> pending;
  bool last_is_read_anyway = false;  // By the next main read, which looks back.
  WatermarkColumn::Text greatest;    // In the window.
};

// The window that follows `old`, for the source as it now stands. It never starts lower.
WindowRanges choose_ranges(const WatermarkColumn& column, const LateWindow& old,
                           const OpenTransactions& open);

// Where a window for `watermark`, which was stored at `stored_at`, would have started. It is
// `limit` or above.
LateWindow::Range start_for(const WatermarkColumn& column, const std::string& watermark,
                            int64_t stored_at, const LateWindow::Range& limit);

}  // namespace rowlift
