#pragma once

#include <mysql.h>

namespace rowlift::mysql {

// Puts a session back as a login leaves it. False if that cannot be done.
bool reset_session(MYSQL* connection);

}  // namespace rowlift::mysql
