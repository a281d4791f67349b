#include "connectors/postgres/inheritance.h"

#include <map>

#include "core/text.h"

namespace rowlift::postgres {

Names own_rows(Connection& connection, const Dialect& dialect, const Catalog& catalog,
               const std::vector<TableName>& tables) {
  Names conditions(tables.size());
  if (tables.size() < 2 || !connection.flavor().full_catalog) return conditions;
  size_t place = 0;
  const std::string listed = join(tables, ", ", [&](const TableName& table) {
    return "(" + std::to_string(place++) + ", " + catalog.oid_of(table) + ")";
  });
  // Each table that a read of a listed one takes in, and whether the listed one is its nearest.
  const sql::Rows rows = connection.query(
      "WITH RECURSIVE tree(place, top, id, depth) AS (SELECT place, id, id, 0 FROM (VALUES " +
      listed +
      ") listed(place, id) UNION ALL SELECT place, top, inhrelid, depth + 1 FROM tree JOIN "
      "pg_inherits ON inhparent = id JOIN pg_class ON oid = inhrelid AND NOT relispartition) "
      "SELECT place, format('%s.%I', relnamespace::regnamespace, relname) AS name, top = "
      "first_value(top) OVER (PARTITION BY id ORDER BY min(depth), top) FROM tree JOIN pg_class ON "
      "oid = id GROUP BY place, top, id, name ORDER BY place, name");
  struct Family {
    Names own;
    bool shares_rows = false;
  };
  std::map<size_t, Family> families;
  for (const TextRow& row : rows) {
    Family& family = families[std::stoul(sql::cell(row, 0))];
    if (sql::flag(row, 2)) {
      family.own.push_back(dialect.string(sql::cell(row, 1)) + "::regclass");
    } else {
      family.shares_rows = true;
    }
  }
  for (const auto& [at, family] : families) {
    if (family.shares_rows) conditions[at] = "tableoid IN (" + join(family.own) + ")";
  }
  return conditions;
}

}  // namespace rowlift::postgres
