#include "connectors/mysql/session_reset.h"

#include "connectors/mysql/client.h"

namespace rowlift::mysql {

bool reset_session(MYSQL* connection) {
  // What init_connect has set would be lost, and not set again.
  if (mysql_query(connection, "SELECT 1 FROM DUAL WHERE LENGTH(@@init_connect) > 0") != 0)
    return false;
  const ResultSet found(mysql_store_result(connection));
  return found && mysql_num_rows(found.get()) == 0 && mysql_reset_connection(connection) == 0;
}

}  // namespace rowlift::mysql
