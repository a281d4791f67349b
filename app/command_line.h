#pragma once

#include "core/cancellation.h"

namespace rowlift::app {

// Runs the command that the arguments name, and returns its exit status.
int dispatch(int argc, char** argv, Cancellation& cancellation);

}  // namespace rowlift::app
