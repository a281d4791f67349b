#pragma once

#include <optional>
#include <string>

#include "connectors/postgres/connection.h"

// A table that was truncated, rewritten or swapped in after a snapshot began looks empty in it, and
// the server gives no error. These look at the tables that the transaction has locked so far.
namespace rowlift::postgres {

// Names a relation that was created, renamed or rewritten since the snapshot began.
std::optional<std::string> find_replaced_table(Connection& connection);

// Throws transaction_conflict for one that was rewritten. A new partition is no fault.
void refuse_rewritten_tables(Connection& connection);

}  // namespace rowlift::postgres
