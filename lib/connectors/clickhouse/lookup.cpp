#include "connectors/clickhouse/lookup.h"

#include "connectors/clickhouse/sql_text.h"
#include "connectors/clickhouse/types.h"
#include "core/calendar.h"
#include "core/text.h"

namespace rowlift::clickhouse {
namespace {

// A query lists its keys twice, and max_query_size is 256 KB by default.
constexpr size_t kMostKeyBytes = size_t{64} << 10;

std::string constant_of(const Type& type, const Column& values, size_t row) {
  const Value value = values.value(row, is_fixed_width(type.kind));
  std::string constant;
  if (is_timestamp(type.kind)) {
    const int64_t micros = value.number + kDaysTo2000 * kDay;
    constant = "fromUnixTimestamp64Micro(toInt64(" + std::to_string(micros) + "), 'UTC')";
  } else if (is_float(type.kind)) {
    constant = "reinterpretAsFloat64(toInt64(" + std::to_string(value.number) + "))";
  } else {
    constant = literal(text_of(type.kind, value));
  }
  return "CAST(" + constant + " AS " + type.name + ")";
}

// Each row of the result has its key's place in `keys`, then a NULL flag and a value per column.
std::string lookup_query(const WritePlan& plan, const VersionColumns& version, ChangeId durable,
                         const std::vector<size_t>& columns, const Names& keys) {
  const auto name = [&](size_t at) { return identifier(plan.columns[at].name); };
  const auto flagged = [&](size_t at) {
    return "toString(isNull(" + name(at) + ")), CAST(ifNull(" + name(at) + ", '') AS String)";
  };
  const std::string key = join(plan.key, ", ", name);
  const std::string sequence = identifier(version.sequence);
  const std::string deleted = identifier(version.deleted);
  const std::string latest = "SELECT " + key + ", " + join(columns, ", ", name) + ", " + sequence +
                             ", " + deleted + " FROM " + identifier(plan.table.name) +
                             " WHERE tuple(" + key + ") IN (" + join(keys) + ") ORDER BY " +
                             sequence + " DESC LIMIT 1 BY " + key;
  // A delete past the position is of a block that landed before a crash and is being gathered
  // again. The update that asks comes before that delete, so any value will do for it.
  return "SELECT toString(indexOf([" + join(keys) + "], tuple(" + key + ")) - 1), " +
         join(columns, ", ", flagged) + " FROM (" + latest + ") WHERE " + deleted + " = 0 OR " +
         sequence + " >= " + version_of(durable);
}

}  // namespace

std::vector<std::optional<TextRow>> look_up(Client& client, const WritePlan& plan,
                                            const VersionColumns& version, ChangeId durable,
                                            const RowLookup& lookup) {
  std::vector<std::optional<TextRow>> found(lookup.size());
  for (size_t next = 0; next < lookup.size();) {
    const size_t first = next;
    Names keys;
    for (size_t bytes = 0; next < lookup.size() && bytes < kMostKeyBytes; ++next) {
      const Column* values = lookup.keys.data();
      const auto part = [&](size_t at) {
        return constant_of(plan.columns[at].type, *values++, next);
      };
      bytes += keys.emplace_back("tuple(" + join(plan.key, ", ", part) + ")").size();
    }
    for (Row& row : client.select(lookup_query(plan, version, durable, lookup.columns, keys))) {
      TextRow& values = found.at(first + std::stoul(row[0])).emplace();
      for (size_t at = 1; at < row.size(); at += 2) {
        values.push_back(row[at] == "1" ? std::nullopt : std::optional(std::move(row[at + 1])));
      }
    }
  }
  return found;
}

}  // namespace rowlift::clickhouse
