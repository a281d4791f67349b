#pragma once

#include <string>
#include <vector>

#include "connector/layout.h"
#include "connectors/postgres/connection.h"
#include "connectors/postgres/dialect.h"

namespace rowlift::postgres {

// As Transaction::check_sequences().
std::vector<std::string> check_sequences(Connection& connection, const Dialect& dialect,
                                         const Layout& layout, bool advance);

}  // namespace rowlift::postgres
