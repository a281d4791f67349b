#pragma once

#include <string>

#include "connectors/postgres/connection.h"

namespace rowlift::postgres {

// With row_security off the server refuses a statement that a policy would filter, behind a view or
// inside a function too.
inline std::string row_security(bool applies) {
  return applies ? "SET LOCAL row_security = on;" : "SET LOCAL row_security = off;";
}

// Whether policies apply to some of `relations`, an array of oids, and plainly show the user every
// row, as `USING (true)` does. False if one is a view, whose owner's policies would count.
bool has_only_open_policies(Connection& connection, const std::string& relations);

}  // namespace rowlift::postgres
