#pragma once

#include <string_view>

#include "core/buffer.h"

namespace rowlift {

void append_base64(std::string_view bytes, Buffer& out);
// Returns false, having added nothing, unless `text` is padded base64.
bool append_from_base64(std::string_view text, Buffer& out);

}  // namespace rowlift
