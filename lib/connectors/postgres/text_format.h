#pragma once

#include <string_view>

#include "core/batch.h"
#include "core/type.h"

namespace rowlift::postgres {

// Adds a value that the server printed under the pinned settings, just as COPY's binary format
// would have given it. Throws if it is malformed.
void add_parsed(std::string_view text, const Type& type, Column& column);

// Spells every instant as the server does in UTC, in the text of a value whose type
// holds_instants().
std::string with_utc_instants(std::string_view text);

}  // namespace rowlift::postgres
