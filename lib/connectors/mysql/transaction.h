#pragma once

#include <memory>

#include "connector/destination.h"
#include "connectors/mysql/connection.h"
#include "connectors/mysql/dialect.h"

namespace rowlift::mysql {

// As Destination::begin(). Both references must outlive the result.
std::unique_ptr<Transaction> begin(Connection& connection, const Dialect& dialect,
                                   const Identity& identity);

// Waits for a migration of the table to end, and keeps another from starting until the commit.
void hold_table(Connection& connection, const Dialect& dialect, const WritePlan& plan);

}  // namespace rowlift::mysql
