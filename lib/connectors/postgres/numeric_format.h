#pragma once

#include <string_view>

#include "core/buffer.h"

// The binary form of numeric: a count of digits, the weight of the first, a sign and a scale, then
// the digits in base 10,000; 16 bits each.
namespace rowlift::postgres {

// Appends the decimal text. Returns false if `field` is malformed.
bool decode_numeric(std::string_view field, Buffer& out);

// Writes at most 12 bytes more than `decimal` has, and returns the end.
char* encode_numeric(std::string_view decimal, char* out);

}  // namespace rowlift::postgres
