#pragma once

#include <memory>

#include "connector/destination.h"
#include "connectors/postgres/connection.h"
#include "connectors/postgres/dialect.h"

namespace rowlift::postgres {

// As Destination::begin(). Both references must outlive the result.
std::unique_ptr<Transaction> begin(Connection& connection, const Dialect& dialect,
                                   const Identity& identity);

}  // namespace rowlift::postgres
