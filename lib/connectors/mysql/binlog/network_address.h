#pragma once

#include <string_view>

#include "core/buffer.h"

// MariaDB's text for its INET4 and INET6, from their 4 and 16 bytes.
namespace rowlift::binlog {

void append_inet4(std::string_view bytes, Buffer& out);
void append_inet6(std::string_view bytes, Buffer& out);

}  // namespace rowlift::binlog
