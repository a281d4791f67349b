#include "formats/small_decimal.h"

#include <algorithm>

#include "core/base64.h"

namespace rowlift {

SmallDecimal::SmallDecimal(const Type& type) {
  constexpr int kMostDigits = 19;
  if (!type.precision || !type.scale || *type.scale > kMostDigits) return;
  scale_ = *type.scale;
  limit_ = 1;
  for (int digits = std::min(*type.precision, kMostDigits); digits > 0; --digits) limit_ *= 10;
}

std::string_view SmallDecimal::from_bytes(std::string_view bytes) {
  if (bytes.empty() || bytes.size() > 8) return {};
  uint64_t bits = 0;
  for (const char byte : bytes) bits = bits << 8 | static_cast<uint8_t>(byte);
  return from_bits(bits, bytes.size());
}

std::string_view SmallDecimal::from_base64(std::string_view text) {
  bytes_.clear();
  return text.size() <= 8 && append_from_base64(text, bytes_) ? from_bytes(bytes_.view()) : "";
}

std::string_view SmallDecimal::from_bits(uint64_t bits, size_t bytes) {
  const size_t unused = 64 - 8 * bytes;
  const int64_t number = static_cast<int64_t>(bits << unused) >> unused;
  uint64_t rest = number < 0 ? 0 - static_cast<uint64_t>(number) : static_cast<uint64_t>(number);
  if (rest >= limit_) return {};
  char* const end = text_.data() + text_.size();
  char* at = end;
  const int scale = scale_;
  for (int digit = 0; digit < scale; ++digit, rest /= 10)
    *--at = static_cast<char>('0' + rest % 10);
  if (scale > 0) *--at = '.';
  do {
    *--at = static_cast<char>('0' + rest % 10);
    rest /= 10;
  } while (rest > 0);
  if (number < 0) *--at = '-';
  return {at, end};
}

}  // namespace rowlift
