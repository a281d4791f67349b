#pragma once

#include <string_view>

#include "core/buffer.h"

// Some servers read the numbers of a JSON document with RapidJSON's quick method, which misses
// about one double in eight by its last digit. All but one in 100,000 have some spelling that it
// gets right. The JSON type of such a server has a `precision`.
namespace rowlift {

// `real` if it has such a spelling, or else the nearest double that has.
double storable_double(double real);

// Whether `text` has a number that the quick method might miss. May say yes wrongly.
bool may_be_misread(std::string_view text);

// Appends the document, spelt so that either method reads each double as storable_double().
void append_respelled(std::string_view document, Buffer& out);

}  // namespace rowlift
