#pragma once

#include <string>
#include <vector>

#include "config/task_spec.h"
#include "core/cancellation.h"

namespace rowlift {

// The statements that create the tasks' destination tables, and the state tables that they need.
// For a file of many, also their schemas and the source's foreign keys among them.
std::string creation_statements(const std::vector<TaskSpec>& tasks, bool has_many,
                                Cancellation& cancellation);

}  // namespace rowlift
