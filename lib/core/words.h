#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

// Eight bytes at a time, for texts so short that a call of the C library costs more than its work.
namespace rowlift {

static_assert(std::endian::native == std::endian::little, "a word's first byte is its lowest");

inline uint64_t word_at(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

constexpr uint64_t in_each_byte(uint8_t byte) { return uint64_t{0x0101010101010101} * byte; }

[[gnu::always_inline]] inline bool same_bytes(const char* left, const char* right, size_t size) {
  if (size < 8) {
    while (size > 0 && left[size - 1] == right[size - 1]) --size;
    return size == 0;
  }
  for (size_t at = 0; at + 8 < size; at += 8) {
    if (word_at(left + at) != word_at(right + at)) return false;
  }
  return word_at(left + size - 8) == word_at(right + size - 8);
}

[[gnu::always_inline]] inline bool same_bytes(std::string_view left, std::string_view right) {
  return left.size() == right.size() && same_bytes(left.data(), right.data(), left.size());
}

}  // namespace rowlift
