#pragma once

#include <string>

#include "core/error.h"

namespace rowlift {

// Connections and conversions are those of tasks, and word their messages for a task file.
std::string in_pipeline_terms(std::string message);
Error in_pipeline_terms(const Error& error);

}  // namespace rowlift
