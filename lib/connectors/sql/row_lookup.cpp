#include "connectors/sql/steps.h"

#include "core/text.h"

namespace rowlift::sql {
namespace {

// Each row of the result has its key's place in the lookup, then a NULL flag and a text per column.
std::string lookup_query(const Dialect& dialect, const WritePlan& plan, const RowLookup& lookup) {
  const std::string selected = join(lookup.columns, ", ", [&](size_t at) {
    const std::string name = dialect.name(plan.columns[at].name);
    return name + " IS NULL, " + dialect.as_text(plan.columns[at].type, name);
  });
  Names selects;
  for (size_t row = 0; row < lookup.size(); ++row) {
    const Column* values = lookup.keys.data();
    const auto matches = [&](size_t at) {
      const ColumnInfo& column = plan.columns[at];
      return dialect.name(column.name) + " = " +
             dialect.literal(column.type, text_of(column.type.kind, *values++, row).value());
    };
    selects.push_back("SELECT " + std::to_string(row) + ", " + selected + " FROM " +
                      dialect.table(plan.table.name) + " WHERE " +
                      join(plan.key, " AND ", matches));
  }
  return join(selects, " UNION ALL ");
}

std::string bytes_of_text(Kind kind, std::string text) {
  if (kind != Kind::binary) return text;
  Buffer bytes;
  append_unhexed(std::string_view(text).substr(2), bytes);
  return std::string(bytes.view());
}

}  // namespace

std::vector<std::optional<TextRow>> look_up(Session& session, const Dialect& dialect,
                                            const WritePlan& plan, const RowLookup& lookup) {
  std::vector<std::optional<TextRow>> found(lookup.size());
  for (TextRow& row : session.query(lookup_query(dialect, plan, lookup))) {
    TextRow& values = found.at(std::stoul(cell(row, 0))).emplace(lookup.columns.size());
    for (size_t at = 0; at < values.size(); ++at) {
      if (flag(row, 1 + 2 * at)) continue;
      const ColumnInfo& column = plan.columns[lookup.columns[at]];
      std::optional<std::string>& text = row[2 + 2 * at];
      if (!text) {
        throw Error(ErrorCode::query_failed,
                    "a value of " + plan.table.name.display() + "." + column.name +
                        " is too long to be read back",
                    "Raise the sink's max_allowed_packet to twice its length.");
      }
      values[at] = bytes_of_text(column.type.kind, std::move(*text));
    }
  }
  return found;
}

}  // namespace rowlift::sql
