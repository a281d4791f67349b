#pragma once

#include <string_view>

#include "core/conversion.h"

namespace rowlift {

// Conversions between array literals, JSON arrays and sets. All throw BadValue.

// Appends an array literal of `element` to conversion.translated, converting item by item.
void append_array(std::string_view list, const Type& from, const Type& element,
                  Conversion& conversion);

void append_json_array(std::string_view list, const Type& from, Buffer& out);

void append_set(std::string_view array, Buffer& out);

}  // namespace rowlift
