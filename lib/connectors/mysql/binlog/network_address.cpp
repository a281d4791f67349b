#include "connectors/mysql/binlog/network_address.h"

#include <array>
#include <charconv>

#include "connectors/mysql/binlog/byte_reader.h"

namespace rowlift::binlog {
namespace {

void append_number(uint64_t number, int base, Buffer& out) {
  char* digits = out.room(4);
  out.end_at(std::to_chars(digits, digits + 4, number, base).ptr);
}

}  // namespace

void append_inet4(std::string_view bytes, Buffer& out) {
  for (ByteReader in(bytes); !in.at_end();) {
    append_number(in.byte(), 10, out);
    if (!in.at_end()) out.append('.');
  }
}

// Unlike inet_ntop(), the server shortens even a single group of zeros.
void append_inet6(std::string_view bytes, Buffer& out) {
  std::array<uint64_t, 8> groups{};
  size_t gap_start = 0;
  size_t gap_size = 0;
  ByteReader in(bytes);
  for (size_t at = 0, zeros = 0; at < groups.size(); ++at) {
    groups[at] = in.big(2);
    zeros = groups[at] == 0 ? zeros + 1 : 0;
    if (zeros > gap_size) {
      gap_size = zeros;
      gap_start = at + 1 - zeros;
    }
  }
  const bool holds_inet4 =
      gap_start == 0 && (gap_size == 6 || (gap_size == 5 && groups[5] == 0xFFFF));
  for (size_t at = 0; at < groups.size(); ++at) {
    if (gap_size > 0 && at == gap_start) {
      out.append(at == 0 ? "::" : ":");
      at += gap_size - 1;
    } else if (at == 6 && holds_inet4) {
      return append_inet4(bytes.substr(12), out);
    } else {
      append_number(groups[at], 16, out);
      if (at + 1 < groups.size()) out.append(':');
    }
  }
}

}  // namespace rowlift::binlog
