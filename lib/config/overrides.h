#pragma once

#include <string>

#include "config/yaml_tree.h"

namespace rowlift::config {

// Applies one `--set key=value` to a file's top-level map. Dots lead into maps, and numbers into
// lists. The value is text unless it is `null`, which removes the key, or starts with a bracket.
void apply_override(const std::string& assignment, Node& root, Problems& problems);

}  // namespace rowlift::config
