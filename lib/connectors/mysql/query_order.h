#pragma once

#include <string>

#include "connectors/mysql/dialect.h"

namespace rowlift::mysql {

// A derived table's ORDER BY is ignored without a LIMIT, and with one MariaDB may still scan the
// rows in another order. So the enclosing query must sort. As Dialect::expose_order().
sql::OrderedQuery expose_order(const std::string& query, const Names& columns,
                               const std::string& alias, const Dialect& dialect,
                               const Server& server);

}  // namespace rowlift::mysql
