#pragma once

#include <string>
#include <string_view>

#include "core/buffer.h"

namespace rowlift::kafka {

void append_base64(std::string_view bytes, Buffer& out);
// Returns false, having added nothing, unless `text` is padded base64.
bool append_from_base64(std::string_view text, Buffer& out);

// Appends a big-endian two's complement number as a decimal of `scale` digits after the point.
// Throws BadValue.
void append_unscaled(std::string_view bytes, int64_t scale, Buffer& out);

void append_json_string(std::string_view utf8, Buffer& out);

// `bytes` themselves if any database can hold them as text, else \x and their hex digits.
std::string printable(std::string_view bytes);

}  // namespace rowlift::kafka
