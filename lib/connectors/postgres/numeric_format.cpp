#include "connectors/postgres/numeric_format.h"

#include <algorithm>

#include "connectors/postgres/big_endian.h"
#include "core/decimal.h"

namespace rowlift::postgres {
namespace {

constexpr size_t kHeaderSize = 8;
constexpr uint16_t kNegative = 0x4000;
constexpr uint16_t kNaN = 0xC000;
constexpr uint16_t kPlusInfinity = 0xD000;
constexpr uint16_t kNegativeInfinity = 0xF000;

char* write_four(unsigned group, char* out) {
  const unsigned high = group / 100;
  const unsigned low = group % 100;
  out[0] = static_cast<char>('0' + high / 10);
  out[1] = static_cast<char>('0' + high % 10);
  out[2] = static_cast<char>('0' + low / 10);
  out[3] = static_cast<char>('0' + low % 10);
  return out + 4;
}

char* write_leading(unsigned group, char* out) {
  if (group >= 1000) return write_four(group, out);
  if (group >= 100) *out++ = static_cast<char>('0' + group / 100);
  if (group >= 10) *out++ = static_cast<char>('0' + group / 10 % 10);
  *out++ = static_cast<char>('0' + group % 10);
  return out;
}

}  // namespace

bool decode_numeric(std::string_view field, Buffer& out) {
  if (field.size() < kHeaderSize) return false;
  const int count = get<uint16_t>(field.data());
  const int weight = get<int16_t>(field.data() + 2);
  const auto sign = get<uint16_t>(field.data() + 4);
  const int scale = get<uint16_t>(field.data() + 6);
  if (field.size() != kHeaderSize + static_cast<size_t>(count) * 2) return false;
  if (sign != 0 && sign != kNegative) {
    out.append(sign == kNaN ? "NaN" : sign == kPlusInfinity ? "Infinity" : "-Infinity");
    return true;
  }
  const auto group = [&](int at) -> unsigned {
    return at >= 0 && at < count ? get<uint16_t>(field.data() + kHeaderSize + at * ptrdiff_t{2})
                                 : 0;
  };
  char* to = out.room(static_cast<size_t>(std::max(weight, 0)) * 4 + scale + 12);
  if (sign == kNegative) *to++ = '-';
  to = write_leading(weight < 0 ? 0 : group(0), to);
  for (int at = 1; at <= weight; ++at) to = write_four(group(at), to);
  if (scale > 0) *to++ = '.';
  const char* end = to + scale;
  for (int at = weight + 1; to < end; ++at) to = write_four(group(at), to);
  out.end_at(end);
  return true;
}

// The server strips groups of zeros at either end.
char* encode_numeric(std::string_view decimal, char* out) {
  char* to = out + kHeaderSize;
  if (!is_finite_decimal(decimal)) {
    const uint16_t sign = decimal[0] == 'N'   ? kNaN
                          : decimal[0] == 'I' ? kPlusInfinity
                                              : kNegativeInfinity;
    return put<int16_t>(put<uint16_t>(put<int32_t>(out, 0), sign), 0);
  }
  const DecimalParts parts(decimal);
  int group = 0;
  size_t left = parts.whole.size();
  for (const char digit : parts.whole) {
    group = group * 10 + (digit - '0');
    if (--left % 4 == 0) to = put<int16_t>(to, std::exchange(group, 0));
  }
  const int64_t weight = (to - out - static_cast<int64_t>(kHeaderSize)) / 2 - 1;
  for (size_t at = 0; at < parts.fraction.size() || at % 4 != 0; ++at) {
    group = group * 10 + (at < parts.fraction.size() ? parts.fraction[at] - '0' : 0);
    if (at % 4 == 3) to = put<int16_t>(to, std::exchange(group, 0));
  }
  out = put<uint16_t>(out, (to - out - static_cast<int64_t>(kHeaderSize)) / 2);
  out = put<int16_t>(out, weight);
  out = put<uint16_t>(out, parts.negative ? kNegative : 0);
  put<uint16_t>(out, std::ssize(parts.fraction));
  return to;
}

}  // namespace rowlift::postgres
