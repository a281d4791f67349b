#pragma once

#include <optional>
#include <vector>

#include "config/task_spec.h"
#include "config/yaml_tree.h"

namespace rowlift::config {

// A document for each entry of the `tasks` list, with the keys that it inherits. Nothing if the
// file has no such list. Throws TooMuchText.
std::optional<std::vector<Node>> listed_tasks(const Node& root, Problems& problems);

// Checks the names of a list's tasks and what they depend on. `places` has each one's position.
void check_task_list(const std::vector<TaskSpec>& tasks, const std::vector<Position>& places,
                     Problems& problems);

}  // namespace rowlift::config
