#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace rowlift {

// What a value is, whatever the engine. The comments say how a Value holds each kind.
enum class Kind : uint8_t {
  boolean,       // 0 or 1
  integer,       // itself
  float32,       // the bits of the equal double
  float64,       // its bits
  date,          // days from 2000-01-01
  time,          // microseconds, which may be negative or pass a day
  timestamp,     // microseconds from 2000-01-01
  timestamp_tz,  // the same, in UTC
  // The rest are bytes.
  big_unsigned,  // the digits of a 64-bit unsigned integer
  decimal,       // digits with an optional sign and point; NaN, Infinity or -Infinity
  bits,          // '0' and '1'
  text,          // UTF-8
  binary,
  uuid,         // 36 lower-case characters
  json,         // its text
  enumeration,  // its label
  set,          // labels between commas
  interval,     // ISO 8601
  array,        // a literal such as {1,NULL,"a b"}
  other,        // the engine's own text form
};

// The characters that a text column can store. The server judges any other repertoire.
enum class Charset : uint8_t { unicode, basic_plane, windows_1252, ascii };

enum class JsonStorage : uint8_t { verbatim, parsed, parsed_with_doubles };

// A column's type, as the set of values that it holds.
struct Type {
  static constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

  Kind kind = Kind::text;
  std::string name;    // As a column definition spells it.
  std::string family;  // The engines that understand `name`.

  int64_t min = std::numeric_limits<int64_t>::min();  // Of integers, dates and times.
  int64_t max = kUnlimited;
  std::optional<int> precision;     // Decimal digits in all.
  std::optional<int> scale;         // Digits after the point, of a number or of seconds.
  int64_t max_length = kUnlimited;  // Characters of text, bytes of binary, bits.
  int64_t max_bytes = kUnlimited;   // Of text, as UTF-8.
  bool fixed_length = false;
  Charset charset = Charset::unicode;
  JsonStorage json = JsonStorage::verbatim;
  std::vector<std::string> labels;      // Of an enumeration or a set; empty if not known.
  std::shared_ptr<const Type> element;  // Of an array.

  bool allows_negative = true;
  bool allows_non_finite = false;  // NaN and the infinities, of dates too.
  bool allows_zero_dates = false;
  bool allows_nul = false;        // U+0000 in text.
  bool allows_any_bytes = false;  // Text that need not be UTF-8.
  bool allows_zero = false;       // Though it is below `min`, as in a YEAR column.
  // False when `=` takes values that differ for one, as a collation may take 'a' and 'A'.
  bool exact_equality = true;

  // Of a geometry: whether the server prints a geographic one's stored axes the other way round.
  std::optional<bool> swaps_axes;

  // For the engine's own use.
  uint32_t native = 0;
  int modifier = -1;
  bool built_in = true;     // Every database of the family has it.
  bool stable_wire = true;  // Its wire form means the same in every database of the family.
};

constexpr bool is_fixed_width(Kind kind) { return kind <= Kind::timestamp_tz; }
constexpr bool is_float(Kind kind) { return kind == Kind::float32 || kind == Kind::float64; }
constexpr bool is_whole(Kind kind) { return kind == Kind::integer || kind == Kind::big_unsigned; }
constexpr bool is_number(Kind kind) {
  return is_whole(kind) || is_float(kind) || kind == Kind::decimal;
}
constexpr bool is_timestamp(Kind kind) {
  return kind == Kind::timestamp || kind == Kind::timestamp_tz;
}
constexpr bool is_calendar(Kind kind) { return kind == Kind::date || is_timestamp(kind); }
constexpr bool is_textual(Kind kind) {
  return kind == Kind::text || kind == Kind::enumeration || kind == Kind::set ||
         kind == Kind::other;
}
// Kinds that only a server can turn from their wire form into text.
constexpr bool is_opaque(Kind kind) { return kind == Kind::bits || kind >= Kind::interval; }

// Whether some values of `from` have an equal in `to`.
bool can_convert(const Type& from, const Type& to);

// Whether every value of `from` is a value of `to` as it stands.
bool holds_every(const Type& from, const Type& to);

// Whether values of `from` that differ still differ once converted to `to`.
bool keeps_distinct(const Type& from, const Type& to);

// Whether the bytes that one server sends for `from` are right for another's `to`.
bool shares_wire(const Type& from, const Type& to);

}  // namespace rowlift
