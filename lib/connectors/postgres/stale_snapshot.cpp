#include "connectors/postgres/stale_snapshot.h"

#include "connectors/postgres/catalog.h"

namespace rowlift::postgres {
namespace {

// A query sees pg_class as of its snapshot, while the server's functions see it as it is now.
const std::string kIsRewritten = "relfilenode <> pg_relation_filenode(oid)";
const std::string kIsRenamed =
    "format('%s.%I', relnamespace::regnamespace, relname) <> "
    "(pg_identify_object('pg_class'::regclass, oid, 0)).identity";

}  // namespace

std::optional<std::string> find_replaced_table(Connection& connection) {
  if (!connection.flavor().full_catalog) return {};
  return connection.first_value(
      "SELECT id::regclass FROM unnest(" + kReadRelations +
      ") id WHERE COALESCE((SELECT relkind IN ('r', 'p', 'v', 'm') AND (" + kIsRewritten + " OR " +
      kIsRenamed + ") IS TRUE FROM pg_class WHERE oid = id), true)");
}

void refuse_rewritten_tables(Connection& connection) {
  if (!connection.flavor().full_catalog) return;
  const auto table =
      connection.first_value("SELECT oid::regclass FROM pg_class WHERE oid = ANY (" +
                             kReadRelations + ") AND relkind IN ('r', 'm') AND " + kIsRewritten);
  if (!table) return;
  throw Error(ErrorCode::transaction_conflict,
              "source: " + *table + " was truncated or rewritten after the run's snapshot began",
              "Run the task again.");
}

}  // namespace rowlift::postgres
