#pragma once

#include <memory>

#include "engine/destination.h"
#include "postgres/connection.h"
#include "postgres/dialect.h"

namespace rowlift::postgres {

// As Destination::begin(). Both references must outlive the result.
std::unique_ptr<Transaction> begin(Connection& connection, const Dialect& dialect,
                                   const TaskIdentity& identity);

}  // namespace rowlift::postgres
