#pragma once

#include <string>
#include <vector>

#include "connector/write_plan.h"
#include "connectors/postgres/connection.h"
#include "connectors/postgres/dialect.h"

namespace rowlift::postgres {

// As SqlTransaction::check_sequences().
std::vector<std::string> check_sequences(Connection& connection, const Dialect& dialect,
                                         const WritePlan& plan, bool advance);

}  // namespace rowlift::postgres
