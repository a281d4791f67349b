#pragma once

#include <string>
#include <vector>

#include "config/task_spec.h"
#include "core/cancellation.h"

namespace rowlift {

// The tasks of a valid file, with each wildcard replaced by its matches and {schema} filled
// in; only those two contact a server. With `selected` patterns, only the tasks that one of them
// matches.
std::vector<TaskSpec> resolve_tasks(const std::vector<TaskSpec>& listed,
                                    const std::vector<std::string>& selected,
                                    Cancellation& cancellation);

// Gives each task the command line's scope. Throws `usage` if one cannot take it.
void apply_scope(std::vector<TaskSpec>& tasks, const RunScope& scope);

}  // namespace rowlift
