#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/buffer.h"
#include "core/type.h"

namespace rowlift {

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);
size_t find_invalid_utf8(std::string_view text);  // The offset of the first bad byte, or npos.
int64_t count_characters(std::string_view utf8);

// The first character of `utf8` that `charset` lacks, or nothing.
std::string_view first_outside(Charset charset, std::string_view utf8);

void append_hex(std::string_view bytes, Buffer& out);
// Returns false unless `hex` is pairs of hexadecimal digits.
bool append_unhexed(std::string_view hex, Buffer& out);
std::string to_hex(std::string_view bytes);

std::optional<int64_t> parse_integer(std::string_view text);
std::string to_lower(std::string_view text);  // ASCII letters only.
bool same_ignoring_case(std::string_view left, std::string_view right);
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
// Cuts `text` at the first `mark`, and returns what followed it.
std::string_view cut_after(std::string_view& text, char mark);

// A part of a URI without its escapes. Nothing if one is malformed, or stands for NUL.
std::optional<std::string> percent_decoded(std::string_view text);

// `text` between two marks, with any mark inside it doubled.
std::string enclose(std::string_view text, char mark);

// The start of `text`, fit to show on one line of a message.
std::string excerpt(std::string_view text);

// A hash that never changes, so that every version of the program derives the same lock names.
uint64_t stable_hash(std::string_view text);

template <typename Items, typename Show>
std::string join(const Items& items, std::string_view separator, Show show) {
  std::string joined;
  bool first = true;
  for (const auto& item : items) {
    if (!first) joined += separator;
    first = false;
    joined += show(item);
  }
  return joined;
}

inline std::string join(const std::vector<std::string>& items, std::string_view separator = ", ") {
  return join(items, separator, [](const std::string& item) { return item; });
}

}  // namespace rowlift
