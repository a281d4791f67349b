#pragma once

#include <string>

#include "task/task.h"

namespace rowlift {

// Runs every pre-flight check, and says in words what a run would do.

std::string explain_plan(Task& task);

}  // namespace rowlift
