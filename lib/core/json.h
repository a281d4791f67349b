#pragma once

#include <string>
#include <string_view>

#include "core/type.h"

namespace rowlift {

// Throws BadValue unless `to` can store the document. Returns whether it will round a number. One
// with more digits than any float has is a decimal, which only `rounds_decimals` lets it round.
bool check_json(std::string_view document, const Type& to, bool rounds_decimals = false,
                std::string_view rounding_key = {});

// Whether `text` has a run of digits that a double might not keep.
bool has_long_number(std::string_view text);

// `text` as a JSON string.
std::string json_string(std::string_view text);

}  // namespace rowlift
