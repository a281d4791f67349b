#include "task/state/watermark_column.h"

#include <algorithm>

#include "core/calendar.h"
#include "core/text.h"
#include "task/plan/column_names.h"
#include "task/state/watermark.h"

namespace rowlift {

WatermarkColumn::WatermarkColumn(const Task& task, const Plan& plan)
    : task_(task), plan_(plan), position_(incremental_column(task.spec, task.source_info)) {}

std::optional<size_t> WatermarkColumn::loaded_into() const {
  for (size_t at = 0; at < plan_.layout.loaded; ++at) {
    if (plan_.request.columns[at] == position_) return at;
  }
  return {};
}

std::optional<size_t> WatermarkColumn::loaded_as_it_is() const {
  const std::optional<size_t> at = loaded_into();
  if (!at) return {};
  const Kind from = type().kind;
  const Kind to = plan_.layout.columns[*at].type.kind;
  const bool same_scale =
      from == to || (is_number(from) && is_number(to)) ||
      (is_timestamp(from) && is_timestamp(to) && task_.spec.source.timezone.is_utc());
  return same_scale ? at : std::nullopt;
}

bool WatermarkColumn::client_can_order() const { return Watermark::client_can_order(type()); }

bool WatermarkColumn::is_below(const Text& left, const Text& right) const {
  if (!left || !right) return right.has_value();
  return client_can_order() && Watermark::is_below(type(), *left, *right);
}

WatermarkColumn::Text WatermarkColumn::look_back(const std::string& value, int64_t seconds) const {
  return client_can_order() ? Watermark::look_back(type(), value, seconds) : value;
}

std::string WatermarkColumn::value_at(int64_t time) const {
  return text_of(type().kind, {type().kind == Kind::date ? floor_divide(time, kDay) : time, {}});
}

Filter WatermarkColumn::rows_in(std::vector<ValueSpan> spans, const Text& lowest) const {
  Filter filter = plan_.request.filter;
  filter.spans = std::move(spans);
  if (!task_.spec.source.selection.watermark_places.empty())
    filter.placed = Bound{position_, lowest ? look_back(*lowest, 1) : std::nullopt};
  return filter;
}

Names WatermarkColumn::values(const Filter& filter, ValuePage page) const {
  Names found = task_.source->values(position_, filter, page);
  for (std::string& value : found) value = Watermark::canonical(type(), value);
  return found;
}

WatermarkColumn::Text WatermarkColumn::first_value(const Filter& filter, ValuePage page) const {
  const Names found = values(filter, page);
  return found.empty() ? std::nullopt : Text(found.front());
}

std::vector<RowsDigest> WatermarkColumn::digests(const std::vector<ValueSpan>& spans,
                                                 const Text& lowest) const {
  if (spans.empty()) return {};
  std::vector<ValueSpan> whole;
  for (const ValueSpan& span : spans) {
    if (whole.empty() || span.nulls) whole.push_back(span);
    whole.back().to = span.to;
    whole.back().takes_to = span.takes_to;
  }
  return task_.source->digests(hashed_columns(), rows_in(whole, lowest), spans);
}

std::string WatermarkColumn::digest_form() const {
  const std::string columns = join(hashed_columns(), ", ", [&](size_t at) {
    const ColumnInfo& column = task_.source_info.columns[at];
    return column.name + " " + column.type.name;
  });
  return std::to_string(stable_hash(columns));
}

std::vector<size_t> WatermarkColumn::hashed_columns() const {
  std::vector<size_t> hashed = {position_};
  for (const std::vector<size_t>& columns : {plan_.layout.key, compared_columns(plan_)}) {
    for (const size_t at : columns) {
      const size_t column = plan_.request.columns[at];
      if (std::ranges::find(hashed, column) == hashed.end()) hashed.push_back(column);
    }
  }
  return hashed;
}

std::vector<size_t> compared_columns(const Plan& plan) {
  const Layout& layout = plan.layout;
  const auto among = [](const std::vector<size_t>& columns, size_t at) {
    return std::ranges::find(columns, at) != columns.end();
  };
  std::vector<size_t> compared;
  for (size_t at = 0; at < layout.loaded; ++at) {
    const auto& history = layout.history;
    if (history && !among(history->tracked, at) && !among(history->overwritten, at)) continue;
    if (!among(layout.key, at) && !among(plan.added_by_expressions, at)) compared.push_back(at);
  }
  return compared;
}

}  // namespace rowlift
