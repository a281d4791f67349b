#pragma once

#include <string>

#include "connectors/mysql/connection.h"

namespace rowlift::mysql {

// Whether what the SQL does could depend on the session's time zone. May say yes wrongly. A query
// that only passes instants on, or takes the greatest, does not.
bool may_depend_on_zone(Connection& connection, const std::string& sql);

}  // namespace rowlift::mysql
