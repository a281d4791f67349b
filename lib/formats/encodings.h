#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base64.h"
#include "core/buffer.h"

namespace rowlift {

// Appends a big-endian two's complement number as a decimal of `scale` digits after the point.
// Throws BadValue.
void append_unscaled(std::string_view bytes, int64_t scale, Buffer& out);

void append_json_string(std::string_view utf8, Buffer& out);

// `bytes` themselves if any database can hold them as text, else \x and their hex digits.
std::string printable(std::string_view bytes);

}  // namespace rowlift
