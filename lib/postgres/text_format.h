#pragma once

#include <string_view>

#include "core/batch.h"
#include "core/type.h"

namespace rowlift::postgres {

// Adds a value that the server printed under the pinned settings, just as COPY's binary format
// would have given it. Throws if it is malformed.
void add_parsed(std::string_view text, const Type& type, Column& column);

}  // namespace rowlift::postgres
