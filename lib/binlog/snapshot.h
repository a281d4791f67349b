#pragma once

#include "binlog/server_log.h"

namespace rowlift::binlog {

// Reads over a connection of its own. `control` is the one that `log` uses.
std::unique_ptr<Snapshot> take_snapshot(mysql::Connection& control, ServerLog& log,
                                        const std::vector<TableRequest>& tables);

}  // namespace rowlift::binlog
