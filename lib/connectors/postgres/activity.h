#pragma once

#include "connectors/postgres/connection.h"
#include "connectors/postgres/dialect.h"

namespace rowlift::postgres {

// As Source::activity(). `relations` are the tables of the selection.
SourceActivity activity_of(Connection& connection, const Dialect& dialect,
                           const std::vector<TableName>& relations);

}  // namespace rowlift::postgres
