#pragma once

#include <span>
#include <string_view>

#include "engine/engine.h"

namespace rowlift {

std::span<const Engine> engines();

// Throws unsupported_engine.
const Engine& engine_for(std::string_view scheme);

}  // namespace rowlift
