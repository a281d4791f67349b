#include "task/plan/column_names.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace rowlift {

std::vector<size_t> require_columns(const std::vector<ColumnInfo>& columns, const Names& names,
                                    const std::string& key, const std::string& whose) {
  std::vector<size_t> positions;
  for (const std::string& name : names) {
    const size_t at = require_column(columns, name, key, whose);
    if (std::ranges::find(positions, at) == positions.end()) positions.push_back(at);
  }
  return positions;
}

Names wanted_names(const TaskSpec& spec, const SourceInfo& source) {
  Names names = names_of(source.columns);
  for (const auto& [from, to] : spec.destination.column_map) {
    names[require_column(source.columns, from, "column_map", "the source's columns")] = to;
  }
  for (size_t at = 0; at < names.size(); ++at) {
    const std::string& own = source.columns[at].name;
    if (std::ranges::count(names, names[at]) > 1 || position_of(source.columns, own) != at) {
      throw Error(ErrorCode::schema_drift, "more than one source column is called " + names[at],
                  "Give each a name of its own, with AS in the query or in column_map.");
    }
  }
  return names;
}

size_t incremental_column(const TaskSpec& spec, const SourceInfo& source) {
  const size_t at = require_column(source.columns, spec.watermark.column.value(),
                                   "incremental_column", "the source's columns");
  const ColumnInfo& column = source.columns[at];
  const Kind kind = column.type.kind;
  const bool measures = is_number(kind) || is_calendar(kind);
  if (!measures &&
      (spec.watermark.lookback_seconds > 0 || (kind != Kind::text && kind != Kind::uuid))) {
    throw Error(
        ErrorCode::type_mismatch,
        "incremental_column " + column.name + " is " + column.type.name +
            ", which cannot serve as a watermark" +
            (spec.watermark.lookback_seconds > 0 ? " with lookback_seconds" : ""),
        "Use a timestamp, a date or a number; without a look-back, text or a UUID will do too.");
  }
  return at;
}

}  // namespace rowlift
