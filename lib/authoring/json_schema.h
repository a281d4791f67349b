#pragma once

#include <string>

namespace rowlift {

// The JSON Schema of task files and pipeline files, from the validator's own key tables.
std::string json_schema();

}  // namespace rowlift
