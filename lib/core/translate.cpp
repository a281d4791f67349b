#include <charconv>
#include <cmath>
#include <limits>

#include "core/arrays.h"
#include "core/calendar.h"
#include "core/conversion.h"
#include "core/decimal.h"
#include "core/text.h"
#include "core/value_text.h"

namespace rowlift {
namespace {

Value held(const Buffer& buffer) { return {0, buffer.view()}; }

Value as_text(Value value, Kind from, Buffer& out) {
  if (from == Kind::binary && !is_utf8(value.bytes)) throw BadValue("is not UTF-8 text");
  if (!is_fixed_width(from)) return value;
  append_text(from, value, out);
  return held(out);
}

uint64_t number_of_bits(std::string_view bits) {
  uint64_t number = 0;
  if (std::from_chars(bits.data(), bits.data() + bits.size(), number, 2).ec != std::errc()) {
    throw BadValue("is not a number of at most 64 bits");
  }
  return number;
}

std::string_view as_decimal(Value value, Kind from, Buffer& out) {
  if (from == Kind::decimal || from == Kind::big_unsigned) return value.bytes;
  if (from == Kind::integer || from == Kind::boolean) {
    append_text(Kind::integer, value, out);
  } else if (from == Kind::bits) {
    out.append(std::to_string(number_of_bits(value.bytes)));
  } else if (is_float(from)) {
    append_decimal(text_of(from, value), out);
  } else if (!append_decimal(value.bytes, out)) {
    throw BadValue("is not a number");
  }
  return out.view();
}

// The digits and sign of a number that has no fraction.
std::string_view as_whole(Value value, Kind from, Buffer& out) {
  if (is_float(from) && std::isfinite(value.real()) && std::trunc(value.real()) == value.real()) {
    // Every digit: the shortest text of a large float stands for a slightly different integer.
    constexpr size_t kLongest = 320;
    char* to = out.room(kLongest);
    out.end_at(
        std::to_chars(to, to + kLongest, value.real() + 0.0, std::chars_format::fixed, 0).ptr);
    return out.view();
  }
  const std::string_view decimal = as_decimal(value, from, out);
  if (!is_finite_decimal(decimal)) throw BadValue("is not a finite number");
  if (!DecimalParts(decimal).is_integer()) throw BadValue("is not a whole number");
  return decimal.substr(0, decimal.find('.'));
}

int64_t as_integer(Value value, Kind from, Buffer& out) {
  if (from == Kind::integer || from == Kind::boolean) return value.number;
  if (is_textual(from)) {
    if (const auto plain = parse_integer(value.bytes)) return *plain;
  }
  if (const auto number = parse_integer(as_whole(value, from, out))) return *number;
  throw BadValue("is out of range");
}

uint64_t as_unsigned(Value value, Kind from, Buffer& out) {
  const std::string_view digits = as_whole(value, from, out);
  uint64_t number = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec != std::errc()) {
    throw BadValue("is out of range");
  }
  return number;
}

int64_t as_boolean(Value value, Kind from, Buffer& out) {
  if (is_textual(from)) {
    const std::string word = to_lower(trim(value.bytes));
    for (const char* yes : {"t", "true", "y", "yes", "on", "1"}) {
      if (word == yes) return 1;
    }
    for (const char* no : {"f", "false", "n", "no", "off", "0"}) {
      if (word == no) return 0;
    }
    throw BadValue("is neither true nor false");
  }
  const int64_t number = as_integer(value, from, out);
  if (number != 0 && number != 1) throw BadValue("is neither 0 nor 1");
  return number;
}

template <typename Real>
Value parse_real(std::string_view decimal) {
  Real real = 0;
  if (std::from_chars(decimal.data(), decimal.data() + decimal.size(), real).ec != std::errc()) {
    throw BadValue("is out of range");
  }
  return Value::of_real(real);
}

// A float's last bits are the noise of its arithmetic, as in 0.30000000000000004. Rounding to the
// column's places loses nothing if it takes away no more than those.
std::string_view without_noise(Value real, Kind from, int scale, Conversion& conversion) {
  Buffer& out = conversion.translated;
  const std::string_view exact = as_decimal(real, from, out);
  Buffer& rounded = conversion.fitted;
  rounded.clear();
  if (!is_finite_decimal(exact) || !append_rounded(exact, scale, rounded)) return exact;
  double kept = 0;
  std::from_chars(rounded.data(), rounded.data() + rounded.size(), kept);
  const double last_bit = from == Kind::float32 ? std::numeric_limits<float>::epsilon()
                                                : std::numeric_limits<double>::epsilon();
  if (std::abs(kept - real.real()) > 2 * last_bit * std::abs(real.real())) return exact;
  conversion.rounded = true;
  std::swap(out, rounded);
  return out.view();
}

Value narrow_real(double real, Conversion& conversion) {
  if (!std::isfinite(real)) return Value::of_real(real);
  const auto single = static_cast<float>(real);
  if (std::isinf(single) || (single == 0 && real != 0)) throw BadValue("is out of range");
  if (single != real) conversion.rounded = true;
  return Value::of_real(single);
}

Value as_real(Value value, Kind from, Kind to, Conversion& conversion) {
  if (from == Kind::float32) return value;
  if (from == Kind::float64) return narrow_real(value.real(), conversion);
  const std::string_view decimal = as_decimal(value, from, conversion.translated);
  const Value real = to == Kind::float32 ? parse_real<float>(decimal) : parse_real<double>(decimal);
  // Any text this short comes back from the float as it went in.
  const size_t safe_digits = to == Kind::float32 ? 6 : 15;
  if (!conversion.rounded && decimal.size() > safe_digits && is_finite_decimal(decimal)) {
    Buffer back;
    const bool whole = DecimalParts(decimal).is_integer();
    conversion.rounded = compare_decimals(decimal, whole ? as_whole(real, to, back)
                                                         : as_decimal(real, to, back)) != 0;
  }
  return real;
}

Value as_bits(Value value, Kind from, const Type& to, Buffer& out) {
  if (is_textual(from)) {
    if (value.bytes.find_first_not_of("01") == std::string_view::npos) return value;
    throw BadValue("is not a string of 0 and 1");
  }
  const uint64_t number = as_unsigned(value, from, out);
  out.clear();
  const int64_t needed = std::max<int64_t>(1, std::bit_width(number));
  for (int64_t bit = std::max(needed, to.fixed_length ? to.max_length : 0); bit-- > 0;) {
    out.append(bit < 64 && (number >> bit & 1) != 0 ? '1' : '0');
  }
  return held(out);
}

int64_t as_calendar(Value value, Kind from, Kind to, Conversion& conversion) {
  int64_t micros = value.number;
  bool in_utc = from == Kind::timestamp_tz;
  if (is_textual(from)) {
    const auto parsed = parse_timestamp(value.bytes);
    if (!parsed) throw BadValue("is not a date or time in the form 2024-12-31 23:59:59");
    micros = parsed->micros;
    in_utc = parsed->has_offset;
    conversion.rounded = conversion.rounded || parsed->rounded;
  }
  if (!is_ordinary(micros)) return micros;
  if (from == Kind::date && __builtin_mul_overflow(value.number, kDay, &micros)) {
    throw BadValue("is out of range");
  }
  if (to == Kind::timestamp_tz && !in_utc) {
    const TimeZone::Instant instant = conversion.zone.to_utc(micros);
    if (instant.match == TimeZone::Match::skipped) {
      throw BadValue("is a time that the clocks of " + conversion.zone.name() + " skipped");
    }
    if (instant.match == TimeZone::Match::repeated) conversion.chose_earlier_hour = true;
    return instant.utc;
  }
  if (to != Kind::timestamp_tz && in_utc) micros = conversion.zone.to_wall_clock(micros);
  if (to != Kind::date) return micros;
  if (micros % kDay != 0) throw BadValue("has a time of day");
  return micros / kDay;
}

int64_t as_time(Value value, Conversion& conversion) {
  const auto parsed = parse_time(value.bytes);
  if (!parsed) throw BadValue("is not a time, nor a length of time without months or years");
  conversion.rounded = conversion.rounded || parsed->rounded;
  return parsed->micros;
}

Value as_uuid(Value value, Kind from, Conversion& conversion) {
  std::string_view bytes = value.bytes;
  if (from != Kind::binary || bytes.size() != 16) {
    conversion.fitted.clear();
    if (!append_uuid_bytes(bytes, conversion.fitted)) throw BadValue("is not a UUID");
    bytes = conversion.fitted.view();
  }
  append_uuid(bytes, conversion.translated);
  return held(conversion.translated);
}

Value as_binary(Value value, Kind from, const Type& to, Buffer& out) {
  if (from != Kind::uuid || (to.max_length == 36 && to.fixed_length)) return value;
  append_uuid_bytes(value.bytes, out);
  return held(out);
}

}  // namespace

Value translate(Value value, const Type& from, const Type& to, Conversion& conversion) {
  if (from.kind == to.kind && to.kind != Kind::array) return value;
  Buffer& out = conversion.translated;
  out.clear();
  switch (to.kind) {
    case Kind::boolean: return {as_boolean(value, from.kind, out), {}};
    case Kind::integer: return {as_integer(value, from.kind, out), {}};
    case Kind::big_unsigned: {
      const uint64_t number = as_unsigned(value, from.kind, out);
      char* digits = out.room(20);
      return {0, {digits, std::to_chars(digits, digits + 20, number).ptr}};
    }
    case Kind::float32:
    case Kind::float64: return as_real(value, from.kind, to.kind, conversion);
    case Kind::decimal:
      if (is_float(from.kind) && to.scale)
        return {0, without_noise(value, from.kind, *to.scale, conversion)};
      return {0, as_decimal(value, from.kind, out)};
    case Kind::bits: return as_bits(value, from.kind, to, out);
    case Kind::date:
    case Kind::timestamp:
    case Kind::timestamp_tz: return {as_calendar(value, from.kind, to.kind, conversion), {}};
    case Kind::time: return {as_time(value, conversion), {}};
    case Kind::uuid: return as_uuid(value, from.kind, conversion);
    case Kind::binary: return as_binary(value, from.kind, to, out);
    case Kind::text:
      if (from.kind == Kind::binary && to.allows_any_bytes) return value;
      break;
    case Kind::array: append_array(value.bytes, from, *to.element, conversion); return held(out);
    case Kind::json:
      if (from.kind != Kind::array && from.kind != Kind::set) break;
      append_json_array(value.bytes, from, out);
      return held(out);
    case Kind::set:
      if (from.kind != Kind::array) break;
      append_set(value.bytes, out);
      return held(out);
    default: break;
  }
  return as_text(value, from.kind, out);
}

}  // namespace rowlift
