#include "connectors/postgres/activity.h"

#include "core/text.h"

namespace rowlift::postgres {
namespace {

// Any user may see locks, and every transaction holds one on its own virtual id. Only a session's
// own role and pg_read_all_stats see when it began.
std::string open_transactions_query(const std::string& tables) {
  return "WITH locks AS (SELECT * FROM pg_locks), open AS (SELECT l.virtualxid, "
         "(extract(epoch FROM clock_timestamp() - a.xact_start) * 1e6)::bigint, "
         "a.application_name, l.pid IN (SELECT pid FROM locks WHERE mode = 'RowExclusiveLock' AND "
         "relation IN (SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
         "WHERE (n.nspname, c.relname) IN (" +
         tables +
         "))) AS writes FROM locks l JOIN pg_stat_activity a USING (pid) WHERE l.locktype = "
         "'virtualxid' AND l.mode = 'ExclusiveLock' AND l.pid <> pg_backend_pid() AND a.datname = "
         "current_database() AND a.usesysid IS NOT NULL) SELECT virtualxid, int8, writes FROM open "
         "WHERE writes OR application_name <> 'rowlift'";
}

}  // namespace

SourceActivity activity_of(Connection& connection, const Dialect& dialect,
                           const std::vector<TableName>& relations) {
  if (!connection.flavor().full_catalog) return {};
  std::string tables = "('', '')";
  for (const TableName& table : relations)
    tables += ", (" + dialect.string(table.schema) + ", " + dialect.string(table.name) + ")";
  const std::vector<Result> results = connection.run(
      open_transactions_query(tables) +
      "; SELECT pg_is_in_recovery() OR EXISTS (SELECT 1 FROM pg_prepared_xacts WHERE database = "
      "current_database() AND prepared < now() - interval '1 second'), txid_snapshot_xmin(s), "
      "txid_snapshot_xmax(s) FROM txid_current_snapshot() s");
  const TextRow server = rows_of(results.at(1)).at(0);
  // A standby has no sessions for its primary's transactions, and a prepared one has left its own.
  const bool goes_by_number = sql::flag(server, 0);
  SourceActivity activity{.sees_all = !goes_by_number, .next = std::stoll(sql::cell(server, 2))};
  activity.oldest = goes_by_number ? std::stoll(sql::cell(server, 1)) : activity.next;
  for (const TextRow& row : rows_of(results.at(0)))
    activity.open.push_back(
        {sql::cell(row, 0), parse_integer(sql::cell(row, 1)), sql::flag(row, 2)});
  return activity;
}

}  // namespace rowlift::postgres
