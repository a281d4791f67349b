#include "connectors/mysql/activity.h"

#include "core/text.h"

namespace rowlift::mysql {
namespace {

// A replica, or a node of a cluster, does not see what is open on the other servers.
bool follows_another_server(Connection& connection) {
  return connection.number("SELECT @@read_only OR @@innodb_read_only") != 0 ||
         connection.has_row("information_schema.PROCESSLIST WHERE USER = 'system user'");
}

// InnoDB answers from a cache. The list is new only if it shows the statement that asks for it.
SourceActivity list_writers(Connection& connection) {
  static std::atomic<int> calls = 0;
  const std::string call = "call " + std::to_string(++calls) + ".";
  SourceActivity activity;
  for (const TextRow& row : connection.query(
           "SELECT '" + call +
           "', CONCAT(trx_mysql_thread_id, '/', trx_id), trx_mysql_thread_id = CONNECTION_ID(), "
           "trx_rows_modified + trx_tables_locked > 0, trx_query FROM "
           "information_schema.INNODB_TRX")) {
    if (sql::flag(row, 2)) {
      activity.sees_all = sql::cell(row, 4).find(call) != std::string::npos;
    } else if (sql::flag(row, 3)) {
      activity.open.push_back({sql::cell(row, 1)});
    }
  }
  activity.is_stale = !activity.sees_all;
  return activity;
}

}  // namespace

SourceActivity activity_of(Connection& connection) {
  if (!connection.server().full_featured || follows_another_server(connection)) return {};
  SourceActivity activity;
  connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  connection.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
  try {
    activity = list_writers(connection);
  } catch (const Error& error) {
    if (is_retryable(error.code())) throw;
  }
  connection.execute("ROLLBACK");
  return activity;
}

}  // namespace rowlift::mysql
