#pragma once

#include "harness/server.h"

namespace rowlift::test {

// The newest releases, which need micromamba. A case that uses one is tagged [postgres_18] or
// [mysql_9], so that scripts/test starts it, or leaves the case out where it cannot.
inline const Server& postgres_18() { return server_named("postgres_18"); }
inline const Server& mysql_9() { return server_named("mysql_9"); }

}  // namespace rowlift::test
