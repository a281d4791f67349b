#include "sql/sql_source.h"

#include <algorithm>

#include "core/text.h"

namespace rowlift::sql {

namespace {

// What stands for :watermark when there is none yet.
std::string lowest_value(const Type& type) {
  if (is_calendar(type.kind)) return type.allows_non_finite ? "-infinity" : "0000-12-31";
  if (is_float(type.kind) && type.allows_non_finite) return "-Infinity";
  switch (type.kind) {
    case Kind::integer: return std::to_string(std::min<int64_t>(type.min, -1));
    case Kind::big_unsigned: return "-1";
    case Kind::float32: return "-3.4028234e38";
    case Kind::float64: return "-1.7976931348623157e308";
    case Kind::decimal: return "-" + std::string(65, '9');
    case Kind::uuid: return "00000000-0000-0000-0000-000000000000";
    default: return "";
  }
}

}  // namespace

std::string SqlSource::statement(const ReadRequest& request) const {
  Names columns;
  for (const size_t column : request.columns) {
    const std::string name = dialect().name(info_.columns[column].name);
    const std::string item =
        expressions_.contains(column) ? value_of(column) + " AS " + name : name;
    if (!contains(columns, item)) columns.push_back(item);
  }
  return select(join(columns), request.filter);
}

std::optional<std::string> SqlSource::greatest(size_t column, const Filter& filter) {
  const std::optional<TextRow> row = first_in_order({column}, filter, " DESC LIMIT 1");
  return row ? row->front() : std::nullopt;
}

std::optional<TextRow> SqlSource::key_at(const Filter& filter, int64_t place) {
  return first_in_order(filter.keys.value().columns, filter,
                        " LIMIT 1 OFFSET " + std::to_string(place - 1));
}

// The values become text only afterwards, so that they sort as themselves.
std::optional<TextRow> SqlSource::first_in_order(const std::vector<size_t>& columns,
                                                 const Filter& filter, const std::string& ending) {
  take_snapshot();
  Names values;
  Names places;
  Names texts;
  for (const size_t column : columns) {
    const std::string alias = "part" + places.emplace_back(std::to_string(places.size() + 1));
    values.push_back(value_of(column) + " AS " + alias);
    texts.push_back(dialect().as_text(info_.columns[column].type, alias));
  }
  const Rows rows = session().query("SELECT " + join(texts) + " FROM (" +
                                    select(join(values), filter, has_values(columns)) +
                                    " ORDER BY " + join(places) + ending + ") AS ordered");
  if (rows.empty()) return {};
  return rows.front();
}

bool SqlSource::has_nulls(size_t column, const Filter& filter) {
  take_snapshot();
  // The extra comparison keeps MySQL from taking 0000-00-00 for NULL.
  const std::string is_null = value_of(column) + " IS NULL";
  return !session()
              .query(select("1", filter, is_null + " AND (" + is_null + ") = TRUE") + " LIMIT 1")
              .empty();
}

std::string SqlSource::select(const std::string& list, const Filter& filter,
                              const std::string& narrower) const {
  Names conditions;
  if (!selection_.where.empty()) conditions.push_back(bracketed(selection_.where));
  if (filter.bound) conditions.push_back(condition(*filter.bound));
  if (const auto& end = filter.end) {
    const std::string value = value_of(end->column);
    Names ways;
    if (end->value) {
      ways.push_back(value + (end->inclusive ? " < " : " <= ") +
                     dialect().literal(info_.columns[end->column].type, *end->value));
    }
    if (!end->value || !filter.bound) ways.push_back("(" + value + " IS NULL) = TRUE");
    conditions.push_back("(" + join(ways, " OR ") + ")");
  }
  if (filter.keys) conditions.push_back(condition(*filter.keys));
  if (filter.shard) conditions.push_back(condition(*filter.shard));
  conditions.push_back(narrower);
  std::erase(conditions, "");
  const std::string from = selection_.table ? dialect().table(*selection_.table)
                                            : bracketed(query(filter)) + " AS source_query";
  return "SELECT " + list + " FROM " + from +
         (conditions.empty() ? "" : " WHERE " + join(conditions, " AND "));
}

std::string SqlSource::query(const Filter& filter) const {
  std::string value = "NULL";  // While the query is described, and the column's type is not known.
  if (const auto& placed = filter.placed) {
    const Type& type = info_.columns[placed->column].type;
    value = dialect().literal(type, placed->value.value_or(lowest_value(type)));
  }
  std::string text = selection_.query;
  const std::vector<size_t>& places = selection_.watermark_places;
  for (auto place = places.rbegin(); place != places.rend(); ++place)
    text.replace(*place, kWatermarkPlaceholder.size(), "(" + value + ")");
  return text;
}

std::string SqlSource::condition(const Bound& bound) const {
  if (!bound.value) return value_of(bound.column) + " IS NOT NULL";
  return value_of(bound.column) + (bound.inclusive ? " >= " : " > ") +
         dialect().literal(info_.columns[bound.column].type, *bound.value);
}

std::string SqlSource::condition(const KeyRange& range) const {
  if (range.after.empty() && range.through.empty()) return "";
  const std::string known = has_values(range.columns);
  Names parts;
  if (!known.empty()) parts.push_back(known);
  if (!range.after.empty()) parts.push_back(compare(range.columns, range.after, true));
  if (!range.through.empty()) parts.push_back(compare(range.columns, range.through, false));
  if (!range.through.empty() || known.empty()) return join(parts, " AND ");
  return "(" + join(parts, " AND ") + " OR (" + known + ") IS NOT TRUE)";
}

std::string SqlSource::condition(const HashSlice& slice) const {
  std::vector<Operand> key;
  for (const size_t column : slice.key)
    key.push_back({info_.columns[column].type, value_of(column)});
  return "MOD(" + dialect().hex_number("LEFT(" + dialect().record_hash(key) + ", 7)") + ", " +
         std::to_string(slice.count) + ") = " + std::to_string(slice.index);
}

// Whether the columns come after `values`, or else do not.
std::string SqlSource::compare(const std::vector<size_t>& columns, const TextRow& values,
                               bool above) const {
  Names left;
  Names right;
  for (const size_t column : columns) {
    right.push_back(dialect().literal(info_.columns[column].type, cell(values, left.size())));
    left.push_back(value_of(column));
  }
  const std::string sign = above ? " > " : " <= ";
  if (dialect().traits().compares_rows)
    return "(" + join(left) + ")" + sign + "(" + join(right) + ")";
  std::string text = left.back() + sign + right.back();
  for (size_t at = left.size() - 1; at-- > 0;) {
    text = "(" + left[at] + (above ? " > " : " < ") + right[at] + " OR " + left[at] + " = " +
           right[at] + " AND " + text + ")";
  }
  return text;
}

// Empty if none of the columns can be NULL.
std::string SqlSource::has_values(const std::vector<size_t>& columns) const {
  Names parts;
  for (const size_t column : columns) {
    if (info_.columns[column].nullable) parts.push_back(value_of(column) + " IS NOT NULL");
  }
  return join(parts, " AND ");
}

std::string SqlSource::value_of(size_t column) const {
  const auto expression = expressions_.find(column);
  return expression != expressions_.end() ? bracketed(expression->second)
                                          : dialect().name(info_.columns[column].name);
}

std::string SqlSource::expression_list() const {
  return join(selection_.expressions, ", ", [&](const Expression& expression) {
    return bracketed(expression.sql) + " AS " + dialect().name(expression.name);
  });
}

void SqlSource::adopt_expressions() {
  std::vector<ColumnInfo>& columns = info_.columns;
  const std::vector<ColumnInfo> computed(columns.end() - std::ssize(selection_.expressions),
                                         columns.end());
  columns.resize(columns.size() - computed.size());
  for (size_t at = 0; at < computed.size(); ++at) {
    const size_t place = match_column(columns, computed[at].name).value_or(columns.size());
    if (place == columns.size()) columns.push_back(computed[at]);
    const std::string name = columns[place].name;
    columns[place] = {name, computed[at].type};
    expressions_[place] = selection_.expressions[at].sql;
    // What an index says of a column does not hold for the values that replace it.
    std::erase_if(info_.indexes, [&](const Index& index) { return contains(index.columns, name); });
  }
}

void SqlSource::choose_columns(const std::vector<ColumnInfo>& available) {
  info_.columns.clear();
  if (selection_.columns.empty()) info_.columns = available;
  for (const std::string& wanted : selection_.columns) {
    const auto matches = [&](const auto& column) {
      return same_ignoring_case(column.name, wanted);
    };
    auto found = std::ranges::find(available, wanted, &ColumnInfo::name);
    if (found == available.end() && std::ranges::count_if(available, matches) == 1) {
      found = std::ranges::find_if(available, matches);
    }
    if (found == available.end()) {
      throw Error(ErrorCode::column_not_found,
                  "source.columns names " + wanted + ", which the source table lacks",
                  "Its columns are: " + join(names_of(available)) + ".");
    }
    info_.columns.push_back(*found);
  }
}

void SqlSource::refuse_changed_columns() {
  throw Error(ErrorCode::transaction_conflict, "the source's columns changed as the run started",
              "Nothing was committed. Run the task again.");
}

}  // namespace rowlift::sql
