#pragma once

#include "connectors/mysql/binlog/server_log.h"

namespace rowlift::binlog {

// MySQL logs a transaction before it commits it, and may wait for the disk or a replica in between.
// This returns once all that the log holds before `place` is committed, or throws lock_timeout.
void await_commits_before(mysql::Connection& connection, ServerLog& log, const LogPlace& place);

}  // namespace rowlift::binlog
