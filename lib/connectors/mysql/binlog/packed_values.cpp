#include "connectors/mysql/binlog/packed_values.h"

#include <array>

#include "connectors/mysql/values.h"

namespace rowlift::binlog {
namespace {

constexpr int kGroupDigits = 9;
constexpr int kMostDigits = 81;  // Of a decimal in JSON; a column has 65 at most.
constexpr std::array<size_t, kGroupDigits + 1> kBytesOfDigits = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
constexpr int kFractionBits = 24;

// Groups of nine digits are big-endian integers, with a shorter group at either end. The first bit
// is set unless the number is negative, and a negative one has every bit inverted.
class DigitGroups {
 public:
  explicit DigitGroups(ByteReader& in) : in_(in), negative_((ByteReader(in).byte() & 0x80) == 0) {}

  bool negative() const { return negative_; }

  char* write(int digits, char* out) {
    if (digits == 0) return out;
    const size_t bits = 8 * kBytesOfDigits[digits];
    uint64_t group = in_.big(bits / 8);
    if (std::exchange(first_, false)) group ^= uint64_t{1} << (bits - 1);
    if (negative_) group ^= (uint64_t{1} << bits) - 1;
    for (int at = digits - 1; at >= 0; --at, group /= 10)
      out[at] = static_cast<char>('0' + group % 10);
    return out + digits;
  }

 private:
  ByteReader& in_;
  bool negative_;
  bool first_ = true;
};

int64_t fraction_unit(size_t size) { return time_unit(2 * static_cast<int>(size)); }

// Whole seconds and their fraction are one big-endian number, offset to be positive.
int64_t read_packed(ByteReader& in, size_t whole_size, int scale) {
  const size_t size = fraction_size(scale);
  const uint64_t stored = in.big(whole_size + size);
  const uint64_t zero = uint64_t{1} << (8 * (whole_size + size) - 1);
  const uint64_t magnitude = stored < zero ? zero - stored : stored - zero;
  const uint64_t fraction = magnitude & ((uint64_t{1} << 8 * size) - 1);
  const uint64_t packed = (magnitude >> 8 * size << kFractionBits) + fraction * fraction_unit(size);
  return static_cast<int64_t>(stored < zero ? 0 - packed : packed);
}

int64_t clock_of(const TimeFields& fields) {
  return ((fields.hours * 60 + fields.minutes) * 60 + fields.seconds) * kSecond + fields.micros;
}

}  // namespace

// Each byte holds two digits.
size_t fraction_size(int scale) {
  if (scale > 6) throw Malformed("it has a time with more than six fractional digits");
  return (scale + 1) / 2;
}

size_t decimal_size(int precision, int scale) {
  const auto size_of = [](int digits) {
    return kBytesOfDigits[kGroupDigits] * (digits / kGroupDigits) +
           kBytesOfDigits[digits % kGroupDigits];
  };
  return size_of(precision - scale) + size_of(scale);
}

void append_packed_decimal(ByteReader& in, int precision, int scale, Buffer& out) {
  if (precision < 1 || precision > kMostDigits || scale > precision)
    throw Malformed("it has a decimal of an impossible size");
  const int whole = precision - scale;
  std::array<char, kMostDigits> digits;
  DigitGroups groups(in);
  char* end = groups.write(whole % kGroupDigits, digits.data());
  for (int group = 0; group < whole / kGroupDigits + scale / kGroupDigits; ++group)
    end = groups.write(kGroupDigits, end);
  groups.write(scale % kGroupDigits, end);

  const std::string_view all(digits.data(), precision);
  const size_t first = std::min<size_t>(all.find_first_not_of('0'), whole);
  if (groups.negative()) out.append('-');
  out.append(std::cmp_less(first, whole) ? all.substr(first, whole - first) : "0");
  if (scale == 0) return;
  out.append('.');
  out.append(all.substr(whole));
}

int64_t read_date(ByteReader& in) {
  const auto stored = static_cast<int>(in.little(3));
  return mysql::date_value({stored >> 9, stored >> 5 & 15, stored & 31});
}

int64_t read_time(ByteReader& in, int scale) {
  const TimeFields fields = TimeFields::of_time(read_packed(in, 3, scale));
  return fields.negative ? -clock_of(fields) : clock_of(fields);
}

int64_t read_datetime(ByteReader& in, int scale) {
  const TimeFields fields = TimeFields::of_datetime(read_packed(in, 5, scale));
  return mysql::timestamp_value(fields.date, clock_of(fields));
}

int64_t read_timestamp(ByteReader& in, int scale) {
  const auto seconds = static_cast<int64_t>(in.big(4));
  const size_t size = fraction_size(scale);
  const int64_t micros = static_cast<int64_t>(in.big(size)) * fraction_unit(size);
  return seconds == 0 && micros == 0 ? pack_zero_date({}, 0) : from_unix_time(seconds, micros);
}

int64_t from_unix_time(int64_t seconds, int64_t micros) {
  constexpr int64_t kSecondsBefore2000 = 946'684'800;
  return (seconds - kSecondsBefore2000) * kSecond + micros;
}

TimeFields TimeFields::of_time(int64_t packed) {
  const auto bits = static_cast<uint64_t>(packed);
  const uint64_t magnitude = packed < 0 ? 0 - bits : bits;
  const uint64_t clock = magnitude >> kFractionBits;
  return {.negative = packed < 0,
          .hours = static_cast<int64_t>(clock >> 12),
          .minutes = static_cast<int>(clock >> 6 & 63),
          .seconds = static_cast<int>(clock & 63),
          .micros = static_cast<int>(magnitude & ((1 << kFractionBits) - 1))};
}

TimeFields TimeFields::of_datetime(int64_t packed) {
  TimeFields fields = of_time(packed);
  const int64_t days = fields.hours >> 5;
  fields.hours &= 31;
  fields.date = {(days >> 5) / 13, static_cast<int>((days >> 5) % 13), static_cast<int>(days & 31)};
  return fields;
}

}  // namespace rowlift::binlog
