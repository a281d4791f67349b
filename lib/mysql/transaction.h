#pragma once

#include <memory>

#include "engine/destination.h"
#include "mysql/connection.h"
#include "mysql/dialect.h"

namespace rowlift::mysql {

// As Destination::begin(). Both references must outlive the result.
std::unique_ptr<Transaction> begin(Connection& connection, const Dialect& dialect,
                                   const TaskIdentity& identity);

}  // namespace rowlift::mysql
