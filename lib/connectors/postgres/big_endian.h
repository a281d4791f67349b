#pragma once

#include <endian.h>

#include <cstdint>
#include <cstring>

namespace rowlift::postgres {

template <typename Integer>
Integer swap_to_network(Integer number) {
  if constexpr (sizeof(Integer) == 2) return static_cast<Integer>(htobe16(number));
  if constexpr (sizeof(Integer) == 4) return static_cast<Integer>(htobe32(number));
  if constexpr (sizeof(Integer) == 8) return static_cast<Integer>(htobe64(number));
}

template <typename Integer>
Integer get(const char* bytes) {
  Integer number = 0;
  std::memcpy(&number, bytes, sizeof number);
  return swap_to_network(number);
}

// Returns the end of what it wrote.
template <typename Integer>
char* put(char* out, int64_t number) {
  const Integer swapped = swap_to_network(static_cast<Integer>(number));
  std::memcpy(out, &swapped, sizeof swapped);
  return out + sizeof swapped;
}

}  // namespace rowlift::postgres
