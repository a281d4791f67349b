#include "task/late/late_survey.h"

#include <algorithm>

#include "task/late/window_ranges.h"
#include "task/state/source_identity.h"

namespace rowlift {
namespace {

using Ranges = std::vector<LateWindow::Range>;

// The last one ends with `end`, or has no end.
std::vector<ValueSpan> spans_of(const WatermarkColumn& column, const Ranges& ranges,
                                const WatermarkColumn::Text& end) {
  std::vector<ValueSpan> spans;
  for (const LateWindow::Range& range : ranges) {
    if (!spans.empty()) {
      spans.back().to = range.from;
      spans.back().takes_to = !range.takes_from;
    }
    spans.push_back({column.position(), range.from, range.takes_from, end, true});
  }
  return spans;
}

// Digests the ranges that have one, and the rows with NULL, as the source now has them.
void digest_again(const WatermarkColumn& column, LateWindow& window,
                  const WatermarkColumn::Text& end) {
  const std::vector<ValueSpan> spans = spans_of(column, window.ranges, end);
  std::vector<ValueSpan> asked;
  for (size_t at = 0; at < spans.size(); ++at) {
    if (window.ranges[at].digest) asked.push_back(spans[at]);
  }
  const WatermarkColumn::Text lowest = asked.empty() ? spans.front().from : asked.front().from;
  if (column.info().nullable) asked.push_back(column.nulls());
  const std::vector<RowsDigest> digests = column.digests(asked, lowest);
  size_t next = 0;
  for (LateWindow::Range& range : window.ranges) {
    if (range.digest) range.digest = digests[next++];
  }
  window.nulls = next < digests.size() ? digests[next] : RowsDigest{};
}

LateWindow window_of(const WatermarkColumn& column, const WindowRanges& chosen) {
  LateWindow window{.ranges = chosen.ranges,
                    .lookback = column.task().spec.watermark.late_seconds,
                    .pending = chosen.pending};
  for (LateWindow::Range& range : window.ranges) range.digest.emplace();
  if (chosen.last_is_read_anyway) window.ranges.back().digest.reset();
  return window;
}

bool have_same_ends(const Ranges& left, const Ranges& right) {
  return std::ranges::equal(left, right, [](const auto& one, const auto& other) {
    return one.from == other.from && one.takes_from == other.takes_from &&
           one.digest.has_value() == other.digest.has_value();
  });
}

RowsDigest digest_through(const WatermarkColumn& column, const std::string& value) {
  return column.digests({{.column = column.position(), .to = value, .takes_to = true}}, {}).front();
}

std::optional<LateWindow::FirstRow> find_first_row(const WatermarkColumn& column) {
  if (!is_number(column.type().kind)) return {};
  const auto least = column.first_value(column.rows_in({}, {}), {.descending = false});
  if (!least) return {};
  return {{*least, digest_through(column, *least), column.digest_form(),
           column.task().source_info.storage_id}};
}

// Deleting the newest rows, rebuilding the table or updating the first row is each ordinary. It
// takes two of those signs to show that the ids were handed out again. With one, the rows decide.
void look_for_restart(const WatermarkColumn& column, const LateWindow::FirstRow& first,
                      const std::string& watermark, bool has_fallen, int64_t intact_rows,
                      LateSurvey& survey) {
  // Updates can reach every row of a table this small.
  constexpr int64_t kFewRows = 10;
  const std::string& storage = column.task().source_info.storage_id;
  const bool rebuilt = !storage.empty() && !first.storage_id.empty() && storage != first.storage_id;
  if (rebuilt && has_fallen &&
      column.task().source->has_rows(column.rows_in({{column.position()}}, {})))
    refuse_restarted_ids(column, watermark);
  if (rebuilt) survey.restart_margin = intact_rows;
  if (intact_rows > 0 || survey.changed.empty() || first.digest_form != column.digest_form())
    return;
  const RowsDigest now = digest_through(column, first.value);
  if (now.rows == 0 || now == first.digest) return;
  if (rebuilt || has_fallen) refuse_restarted_ids(column, watermark);
  survey.reaches_first_row = column.plan().is_keyed() && now.rows == first.digest.rows;
  if (!survey.reaches_first_row) survey.restart_margin = kFewRows;
}

}  // namespace

void refuse_restarted_ids(const WatermarkColumn& column, const std::string& watermark) {
  refuse_other_source(column.task(),
                      "the table seems to have been emptied, and its " + column.info().name +
                          " has started again below the watermark " + watermark,
                      "Load the new rows from the start with `rowlift state reset FILE`. If the "
                      "rows are still the old ones, run `rowlift state adopt FILE`.");
}

LateSurvey survey_window(const WatermarkColumn& column, const LateWindow& window,
                         const WatermarkColumn::Text& watermark, const OpenTransactions& open) {
  LateWindow now = window;
  // With no watermark, the main read takes every row that has a value.
  if (!watermark) now.ranges = {{}};
  digest_again(column, now, watermark);

  LateSurvey survey{.rows_before = 0};
  int64_t intact_rows = 0;
  const auto compare = [&](const ValueSpan& span, const std::optional<RowsDigest>& before,
                           const std::optional<RowsDigest>& after) {
    if (after && (after->rows == 0 || after == before)) {
      intact_rows += after->rows;
      return;
    }
    survey.changed.push_back(span);
    if (!before) survey.rows_before.reset();
    if (before && survey.rows_before) *survey.rows_before += before->rows;
  };
  const std::vector<ValueSpan> spans = spans_of(column, now.ranges, watermark);
  for (size_t at = 0; watermark && at < spans.size(); ++at)
    compare(spans[at], window.ranges[at].digest, now.ranges[at].digest);
  compare(column.nulls(), window.nulls, now.nulls);

  const WindowRanges chosen = choose_ranges(column, window, open);
  const bool has_fallen = column.is_below(chosen.greatest, watermark);
  if (window.first_row && watermark)
    look_for_restart(column, *window.first_row, *watermark, has_fallen, intact_rows, survey);

  survey.window = window_of(column, chosen);
  const bool has_new_rows = chosen.greatest != watermark && !has_fallen;
  if (!has_new_rows && have_same_ends(survey.window.ranges, now.ranges)) {
    survey.window.ranges = now.ranges;
    survey.window.nulls = now.nulls;
  } else {
    digest_again(column, survey.window, {});
  }
  survey.window.rejected = window.rejected;
  // Finding the first row of a query costs a whole run of it, so that is done only once.
  const bool looks_again = column.task().spec.source.selection.table && has_new_rows;
  if (looks_again || !window.first_row || window.first_row->digest_form != column.digest_form())
    survey.window.first_row = find_first_row(column);
  if (!survey.window.first_row) survey.window.first_row = window.first_row;
  // An emptied table has yet to show where its ids go on.
  if (survey.window.first_row && chosen.greatest)
    survey.window.first_row->storage_id = column.task().source_info.storage_id;
  return survey;
}

LateWindow first_window(const WatermarkColumn& column, const OpenTransactions& open) {
  LateWindow window = window_of(column, choose_ranges(column, {}, open));
  digest_again(column, window, {});
  window.first_row = find_first_row(column);
  return window;
}

}  // namespace rowlift
