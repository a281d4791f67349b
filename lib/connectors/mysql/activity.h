#pragma once

#include "connectors/mysql/connection.h"

namespace rowlift::mysql {

// As Source::activity(). It lists the server's writers, which takes the PROCESS privilege.
SourceActivity activity_of(Connection& connection);

}  // namespace rowlift::mysql
