#pragma once

#include "core/cancellation.h"

namespace rowlift::app {

// Turns SIGINT, SIGTERM and SIGHUP into requests to the result, which lasts as long as the process.
// Call it once, before any thread starts.
Cancellation& watch_signals();

}  // namespace rowlift::app
