#pragma once

#include <memory>

#include "connector/destination.h"
#include "connectors/mysql/connection.h"
#include "connectors/mysql/dialect.h"

namespace rowlift::mysql {

// As Destination::begin(). Both references must outlive the result.
std::unique_ptr<Transaction> begin(Connection& connection, const Dialect& dialect,
                                   const TaskIdentity& identity);

}  // namespace rowlift::mysql
