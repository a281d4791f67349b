#pragma once

#include <string_view>

#include "core/buffer.h"

namespace rowlift::binlog {

// Appends MySQL's binary JSON as the very text that SELECT gives for it. Throws Malformed.
void append_json_text(std::string_view binary, Buffer& out);

}  // namespace rowlift::binlog
