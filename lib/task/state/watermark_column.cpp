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
  for (size_t at = 0; at < plan_.write.loaded; ++at) {
    if (plan_.request.columns[at] == position_) return at;
  }
  return {};
}

std::optional<size_t> WatermarkColumn::loaded_as_it_is() const {
  const std::optional<size_t> at = loaded_into();
  if (!at) return {};
  const Kind from = type().kind;
  const Kind to = plan_.write.columns[*at].type.kind;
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
  page.columns = {position_};
  Names found;
  for (const TextRow& row : task_.source->aggregate(page, filter))
    found.push_back(Watermark::canonical(type(), row.front().value_or("")));
  return found;
}

WatermarkColumn::Text WatermarkColumn::first_value(const Filter& filter, ValuePage page) const {
  const Names found = values(filter, std::move(page));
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
  std::vector<RowsDigest> found(spans.size());
  for (const TextRow& row :
       task_.source->aggregate(DigestsOfParts{hashed_columns(), spans}, rows_in(whole, lowest))) {
    if (row[0])
      found.at(std::stoul(*row[0])) = {std::stoll(row[1].value_or("0")), row[2].value_or("")};
  }
  return found;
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
  for (const std::vector<size_t>& columns : {plan_.write.key, compared_columns(plan_)}) {
    for (const size_t at : columns) {
      const size_t column = plan_.request.columns[at];
      if (std::ranges::find(hashed, column) == hashed.end()) hashed.push_back(column);
    }
  }
  return hashed;
}

std::vector<size_t> compared_columns(const Plan& plan) {
  const WritePlan& write = plan.write;
  const auto among = [](const std::vector<size_t>& columns, size_t at) {
    return std::ranges::find(columns, at) != columns.end();
  };
  std::vector<size_t> compared;
  for (size_t at = 0; at < write.loaded; ++at) {
    const auto& history = write.history;
    if (history && !among(history->tracked, at) && !among(history->overwritten, at)) continue;
    if (!among(write.key, at) && !among(plan.added_by_expressions, at)) compared.push_back(at);
  }
  return compared;
}

}  // namespace rowlift
