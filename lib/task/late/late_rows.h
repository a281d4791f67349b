#pragma once

#include "task/late/late_survey.h"

namespace rowlift {

// Finds the rows that have come or changed behind a watermark.
class LateRows {
 public:
  using Text = WatermarkColumn::Text;

  explicit LateRows(const WatermarkColumn& column) : column_(column) {}

  // Before the source's snapshot is taken.
  void watch_transactions();

  // One of these comes before the read: for a run that reads every row, or one that reads those
  // that `main_read` keeps. `stored_at` is when the watermark was stored.
  void start_window() { survey_.window = first_window(column_, open_); }
  void survey(const StoredState& state, int64_t stored_at, const Bound& main_read);

  bool reads_from_watermark() const { return reads_from_watermark_; }

  // Also reads the rows whose key is among `keys` and not in the table.
  void add_absent_keys(TableWrite& keys);

  // The rows to read again, if any.
  std::optional<Filter> filter() const;
  const LateSurvey& findings() const { return survey_; }
  LateWindow& window() { return survey_.window; }
  const LateWindow& window() const { return survey_.window; }

 private:
  std::optional<LateWindow> known_window(const StoredState& state, int64_t stored_at) const;
  ValueSpan all_values() const;

  WatermarkColumn column_;
  OpenTransactions open_;
  LateSurvey survey_;
  bool reads_from_watermark_ = false;
  Bound main_read_;
  Text placed_;
  Text lowest_;  // Of the rows to read again.
};

}  // namespace rowlift
