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

// One row, unless the window leaves out some: a reload may begin with the same few rows.
std::optional<LateWindow::FirstRows> find_first_rows(const WatermarkColumn& column,
                                                     const LateWindow& window) {
  constexpr int64_t kMostRows = 100;
  if (!is_number(column.type().kind)) return {};
  const bool looks_further = window.ranges.front().from && !window.lookback;
  const Names least = column.values(column.rows_in({}, {}),
                                    {.descending = false, .count = looks_further ? kMostRows : 1});
  if (least.empty()) return {};
  return {{least.back(), digest_through(column, least.back()), column.digest_form(),
           column.task().source_info.storage_id}};
}

bool have_changed(const WatermarkColumn& column, const LateWindow::FirstRows& first) {
  if (first.digest_form != column.digest_form()) return false;
  const RowsDigest now = digest_through(column, first.value);
  return now.rows > 0 && now != first.digest;
}

int64_t rows_in(const LateWindow& window) {
  int64_t rows = 0;
  for (const LateWindow::Range& range : window.ranges)
    rows += range.digest.value_or(RowsDigest{}).rows;
  return rows;
}

}  // namespace

void refuse_restarted_ids(const WatermarkColumn& column, const std::string& watermark) {
  const std::string table = column.task().table.name.display();
  refuse_other_source(
      column.task(),
      "its rows up to the watermark " + watermark + " have been replaced or rewritten, as when " +
          column.info().name + " has started again",
      "If the source was emptied and filled again, empty " + table +
          " too and run `rowlift state reset FILE`. If its rows were only updated, run `rowlift "
          "state adopt FILE`" +
          (column.plan().is_keyed()
               ? "."
               : "; without primary_key_columns the copies stay as they are."));
}

LateSurvey survey_window(const WatermarkColumn& column, const LateWindow& window,
                         const WatermarkColumn::Text& watermark, const OpenTransactions& open) {
  LateWindow now = window;
  // With no watermark, the main read takes every row that has a value.
  if (!watermark) now.ranges = {{}};
  digest_again(column, now, watermark);

  LateSurvey survey{.rows_before = 0};
  const auto compare = [&](const ValueSpan& span, const std::optional<RowsDigest>& before,
                           const std::optional<RowsDigest>& after) {
    if (after && (after->rows == 0 || after == before)) {
      survey.intact_rows += after->rows;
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
  if (const auto& first = window.first_row; first && watermark) {
    // Deleting the newest rows, rebuilding the table or updating its first rows is each ordinary.
    // It takes two signs to show that the ids were handed out again. With one, the rows decide.
    const std::string& storage = column.task().source_info.storage_id;
    survey.has_ids = true;
    survey.may_have_restarted = has_fallen || (!storage.empty() && !first->storage_id.empty() &&
                                               storage != first->storage_id);
    const bool has_sign = first->digest.rows > 1 && window.ranges.front().from
                              ? (rows_in(window) == 0) != (rows_in(now) == 0) || !chosen.greatest
                              : survey.may_have_restarted && survey.intact_rows == 0;
    if (has_sign && have_changed(column, *first)) refuse_restarted_ids(column, *watermark);
  }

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
    survey.window.first_row = find_first_rows(column, survey.window);
  if (!survey.window.first_row) survey.window.first_row = window.first_row;
  // An emptied table has yet to show where its ids go on.
  if (survey.window.first_row && chosen.greatest)
    survey.window.first_row->storage_id = column.task().source_info.storage_id;
  return survey;
}

LateWindow first_window(const WatermarkColumn& column, const OpenTransactions& open) {
  LateWindow window = window_of(column, choose_ranges(column, {}, open));
  digest_again(column, window, {});
  window.first_row = find_first_rows(column, window);
  return window;
}

}  // namespace rowlift
