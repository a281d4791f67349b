#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

namespace rowlift {

// 128 bits of XXH3. No hash here outlives the process.
struct Hash {
  uint64_t low = 0;
  uint64_t high = 0;

  auto operator<=>(const Hash&) const = default;
  std::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }
};

Hash hash_of(std::string_view bytes);
Hash hash_of(const Hash& earlier, const Hash& next);

enum class Side : uint8_t { source, destination };

// Stands for one row. With no key, `key` is `row`.
struct Fingerprint {
  Hash key;
  Hash row;

  auto operator<=>(const Fingerprint&) const = default;
};

}  // namespace rowlift
