#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/buffer.h"

namespace rowlift::kafka {

inline constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
inline constexpr uint8_t kNotBase64 = 0xFF;
inline constexpr auto kBase64Values = [] {
  std::array<uint8_t, 256> values{};
  values.fill(kNotBase64);
  for (uint8_t at = 0; at < 64; ++at) values[static_cast<uint8_t>(kBase64Digits[at])] = at;
  return values;
}();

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
