#pragma once

#include "core/conversion.h"
#include "core/text.h"
#include "formats/schema.h"

namespace rowlift {

inline constexpr int64_t kEpochDays = 10'957;  // From 1970 to 2000.
// Far beyond any database's calendar, and far from where arithmetic overflows.
inline constexpr int64_t kFarthestDay = 90'000'000;

// A message's value as one of rowlift's.
struct Typed {
  Kind kind = Kind::text;
  Value value;
};

// Working space, which backs the last value that was read with it.
struct Scratch {
  Buffer bytes;
  Buffer text;
  bool rounded = false;  // Some time had digits below a microsecond.
};

// What the integers of this schema count, if it is a date or a time.
std::optional<Kind> counted_kind(const Schema* schema);

// All of these throw BadValue.

// What a datum is by its own form and schema. An object or an array is its JSON. Not for a null.
Typed interpret(const Datum& datum, Scratch& scratch);

// A count of `unit`, or for a date of days, from 1970 or from midnight.
Typed moment_from_count(Kind kind, int64_t count, TimeUnit unit, Scratch& scratch);
// Debezium's object of a `scale` and a `value`.
Typed decimal_from_parts(const Datum& object, Scratch& scratch);
// Nothing unless it is a whole number of 64 bits.
inline std::optional<int64_t> integer_of(const Datum& datum) {
  if (datum.is_whole || datum.form == Datum::Form::integer) return datum.number;
  return datum.form == Datum::Form::numeral ? parse_integer(datum.text) : std::nullopt;
}

// With decimals as numbers, dates and times in ISO 8601, and bytes in base64.
void append_json(const Datum& datum, Buffer& out);

}  // namespace rowlift
