#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "core/buffer.h"

// The parts of a note on a row. Each take removes its part from the start of `note`.
namespace rowlift {

template <typename Plain>
void put_plain(Plain value, Buffer& note) {
  note.append({reinterpret_cast<const char*>(&value), sizeof value});
}

template <typename Plain>
Plain take_plain(std::string_view& note) {
  Plain value;
  std::memcpy(&value, note.data(), sizeof value);
  note.remove_prefix(sizeof value);
  return value;
}

inline void put_text(const std::optional<std::string_view>& text, Buffer& note) {
  put_plain(text ? static_cast<uint32_t>(text->size() + 1) : 0, note);
  if (text) note.append(*text);
}

inline std::optional<std::string> take_text(std::string_view& note) {
  const auto size = take_plain<uint32_t>(note);
  if (size == 0) return {};
  std::string text(note.substr(0, size - 1));
  note.remove_prefix(text.size());
  return text;
}

}  // namespace rowlift
