#pragma once

#include "config/task_file.h"

namespace rowlift {

// The engines, sources and sinks that a file is checked against.
LoadOptions file_options();

}  // namespace rowlift
