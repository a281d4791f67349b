#pragma once

#include <string>

#include "iceberg/catalog.h"

// A dropped table takes its position with it. So that this is noticed, each namespace has a table
// of no rows whose properties name the tables that have been given a position.
namespace rowlift::iceberg {

// Throws destination_reset if the roster knows another table of this name. `uuid` is empty if there
// is no such table now.
void check_roster(Catalog& catalog, const TableName& name, const std::string& uuid);

// An empty `uuid` strikes the name out. Does nothing for a client that may not keep the roster.
void update_roster(Catalog& catalog, const TableName& name, const std::string& uuid);

}  // namespace rowlift::iceberg
