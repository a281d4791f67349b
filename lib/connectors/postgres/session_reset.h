#pragma once

#include <libpq-fe.h>

namespace rowlift::postgres {

// Puts a session back as a login leaves it. False if that cannot be done.
bool reset_session(PGconn* connection);

}  // namespace rowlift::postgres
