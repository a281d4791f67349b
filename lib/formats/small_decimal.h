#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/buffer.h"
#include "core/type.h"

namespace rowlift {

// Reads the unscaled values of a column's decimals where they fit in 64 bits, as most sums of money
// do. Its results are empty for any other, and last until its next call.
class SmallDecimal {
 public:
  explicit SmallDecimal(const Type& type);

  std::string_view from_bytes(std::string_view bytes);
  std::string_view from_base64(std::string_view text);

 private:
  std::string_view from_bits(uint64_t bits, size_t bytes);

  uint64_t limit_ = 0;  // The least magnitude that the column cannot hold.
  int scale_ = 0;
  Buffer bytes_;
  std::array<char, 24> text_{};
};

}  // namespace rowlift
