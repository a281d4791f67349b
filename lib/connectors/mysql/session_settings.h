#pragma once

#include "connector/source.h"
#include "connectors/mysql/server.h"
#include "connectors/sql/session.h"

namespace rowlift::mysql {

// Finds out what the server is, and pins each setting that it has and that bears on a value or
// could cut a load short.
Server pin_settings(sql::Session& session, const ConnectOptions& options, Role role);

}  // namespace rowlift::mysql
