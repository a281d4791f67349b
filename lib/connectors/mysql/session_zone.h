#pragma once

#include <string>

#include "connectors/mysql/connection.h"

namespace rowlift::mysql {

// The zone to run the user's SQL in, for Connection::use_zone(). `timezone` is as
// Selection::timezone. SQL that cannot tell stays in UTC, where no hour repeats.
std::string zone_for(Connection& connection, const std::string& timezone, const std::string& sql);

}  // namespace rowlift::mysql
