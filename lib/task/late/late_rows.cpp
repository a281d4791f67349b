#include "task/late/late_rows.h"

#include <algorithm>

#include "core/conversion.h"
#include "task/late/window_ranges.h"
#include "task/state/watermark.h"

namespace rowlift {
namespace {

// With more distinct values than this, reading every row is about as quick.
constexpr int64_t kMostAbsentValues = 500;

bool can_store(const Type& type, const std::string& text) {
  try {
    Conversion conversion;
    fit(translate({0, text}, Type{}, type, conversion), type, conversion);
    return true;
  } catch (const BadValue&) {
    return false;
  }
}

}  // namespace

void LateRows::watch_transactions() {
  open_ = OpenTransactions::watch(*column_.task().source, column_.is_time());
}

// The stored window, with a range of unknown rows for whatever it should cover and does not.
std::optional<LateWindow> LateRows::known_window(const StoredState& state,
                                                 int64_t stored_at) const {
  const Task& task = column_.task();
  LateWindow::Range limit{state.placed, !state.placed};
  if (state.window) {
    LateWindow window = *state.window;
    if (!state.watermark || window.lookback == task.spec.watermark.late_seconds) return window;
    const LateWindow::Range start = start_for(column_, *state.watermark, stored_at, limit);
    if (column_.is_below(start.from, window.ranges.front().from))
      window.ranges.insert(window.ranges.begin(), start);
    return window;
  }
  if (!state.watermark) return LateWindow{};
  if (!state.placed) {
    // Nobody noted whether `state set` left out the rows below the table's first, so they stay out.
    const std::optional<size_t> loaded = column_.loaded_as_it_is();
    if (!loaded || !task.table.exists ||
        task.spec.watermark.on_destination_reset == OnDestinationReset::resume)
      return {};
    TablePart all = task.slice();
    all.range = {column_.plan().write.columns[*loaded]};
    const Text least = task.destination->first_row(all).value_or(TextRow(1)).front();
    if (!least || !can_store(column_.type(), *least)) return {};
    limit.from = Watermark::canonical(column_.type(), *least);
  }
  return LateWindow{.ranges = {start_for(column_, *state.watermark, stored_at, limit)}};
}

void LateRows::survey(const StoredState& state, int64_t stored_at, const Bound& main_read) {
  reads_from_watermark_ = true;
  main_read_ = main_read;
  placed_ = state.placed;
  const std::optional<LateWindow> window = known_window(state, stored_at);
  if (!window) return start_window();
  survey_ = survey_window(column_, *window, state.watermark, open_);
  lowest_ = window->ranges.front().from;
  std::erase_if(survey_.changed, [&](const ValueSpan& span) {
    if (span.nulls) return false;
    if (span.from != main_read.value) return column_.is_below(main_read.value, span.from);
    return main_read.inclusive || !span.takes_from;
  });
}

ValueSpan LateRows::all_values() const { return {column_.position(), placed_, !placed_}; }

void LateRows::add_absent_keys(TableWrite& keys) {
  const ColumnInfo& staged = column_.plan().key_scan->write.columns.back();
  const Text& highest = main_read_.value;
  const bool is_bounded = highest && column_.client_can_order() && can_store(staged.type, *highest);
  const TextRow values =
      keys.compare(AbsentKeys{staged, is_bounded ? highest : Text(), kMostAbsentValues + 1}).values;
  if (values.empty()) return;
  lowest_ = placed_;
  std::vector<ValueSpan>& spans = survey_.changed;
  if (std::ssize(values) > kMostAbsentValues || (placed_ && !column_.client_can_order())) {
    spans = {all_values(), column_.nulls()};
    return;
  }
  for (const Text& text : values) {
    if (!text) {
      spans.push_back(column_.nulls());
    } else if (const std::string value = Watermark::canonical(column_.type(), *text);
               column_.is_below(placed_, value)) {
      spans.push_back({column_.position(), value, true, value, true});
    }
  }
}

std::optional<Filter> LateRows::filter() const {
  std::vector<ValueSpan> spans = survey_.changed;
  if (spans.empty()) return {};
  Text lowest = lowest_;
  // Where the source repeats a key, a row must meet every later one of its key, or it would win.
  if (column_.plan().write.rank) {
    const bool has_nulls = std::ranges::any_of(spans, &ValueSpan::nulls);
    ValueSpan first = spans.front();
    for (const ValueSpan& span : spans) {
      if (column_.is_below(span.from, first.from)) first = span;
    }
    first.to.reset();
    if (has_nulls || (!column_.client_can_order() && column_.plan().key_scan)) {
      first = all_values();
      lowest = placed_;
    }
    spans = {first};
    if (has_nulls) spans.push_back(column_.nulls());
  }
  Filter filter = column_.rows_in(spans, lowest);
  filter.end = main_read_;
  return filter;
}

}  // namespace rowlift
