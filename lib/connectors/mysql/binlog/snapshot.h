#pragma once

#include "connectors/mysql/binlog/lookups.h"
#include "connectors/mysql/binlog/server_log.h"

namespace rowlift::binlog {

// Opens a consistent read on a connection of its own, and finds its exact place in the log.
std::unique_ptr<Snapshot> take_snapshot(mysql::Connection& control, ServerLog& log,
                                        const Lookups& lookups,
                                        const std::vector<TableRequest>& tables);

}  // namespace rowlift::binlog
