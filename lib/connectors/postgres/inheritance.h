#pragma once

#include <vector>

#include "connectors/postgres/catalog.h"

namespace rowlift::postgres {

// As Source::own_rows(). The rows of a child that is not listed go with its nearest listed
// ancestor.
Names own_rows(Connection& connection, const Dialect& dialect, const Catalog& catalog,
               const std::vector<TableName>& tables);

}  // namespace rowlift::postgres
