#pragma once

#include "task/state/stored_state.h"

namespace rowlift {

// The transactions at the source that may yet commit rows below the watermark that this run sets.
struct OpenTransactions {
  // Call it before the source's snapshot is taken. It waits a moment for short ones to end. Where
  // the watermark is a time, one that has not written and whose age is known only counts in
  // `greatest_age`.
  static OpenTransactions watch(Source& source, bool watermark_is_time);

  // Whether all that were open at that time have ended.
  bool have_ended(const LateWindow::PendingStart& start) const;

  Names ids;
  int64_t greatest_age = 0;
  bool sees_all = false;
  bool is_stale = false;
  bool is_busy = false;  // Others began while it waited.
  int64_t oldest = 0;    // As in SourceActivity.
  int64_t next = 0;
};

}  // namespace rowlift
