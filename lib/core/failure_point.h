#pragma once

#include <string_view>

namespace rowlift {

// Marks a moment at which dying would be dangerous. It does nothing, except in the tests' own copy
// of the program.
void reach_failure_point(std::string_view name);

}  // namespace rowlift
