#pragma once

#include "connector/destination.h"
#include "connectors/mysql/connection.h"

// The locks of Destination::begin(), by GET_LOCK. They last as long as the connection, and return
// false when the wait runs out.
namespace rowlift::mysql {

bool lock_task(Connection& connection, const Identity& identity, int seconds);
bool lock_table(Connection& connection, const TableName& table, bool shared);

}  // namespace rowlift::mysql
