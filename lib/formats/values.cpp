#include "formats/values.h"

#include <cmath>

#include "core/calendar.h"
#include "core/decimal.h"
#include "core/text.h"
#include "core/value_text.h"
#include "formats/encodings.h"

namespace rowlift {
namespace {

// How Debezium writes infinite timestamps, in any unit.
constexpr int64_t kDebeziumInfinity = 9'223'372'036'825'200'000;
constexpr int64_t kDebeziumMinusInfinity = -9'223'372'036'832'400'000;

Typed decimal_from_bytes(std::string_view bytes, int64_t scale, Scratch& scratch) {
  scratch.text.clear();
  append_unscaled(bytes, scale, scratch.text);
  return {Kind::decimal, {0, scratch.text.view()}};
}

std::string_view bytes_of(const Datum& datum, Scratch& scratch) {
  if (datum.form == Datum::Form::bytes) return datum.text;
  scratch.bytes.clear();
  if (datum.form != Datum::Form::string || !append_from_base64(datum.text, scratch.bytes)) {
    throw BadValue("is not base64");
  }
  return scratch.bytes.view();
}

Typed interpret_bytes(const Datum& datum, Scratch& scratch) {
  const std::string_view bytes = bytes_of(datum, scratch);
  const Schema& schema = *datum.schema;
  if (schema.meaning == Schema::Meaning::decimal) {
    return decimal_from_bytes(bytes, schema.scale, scratch);
  }
  if (schema.meaning != Schema::Meaning::uuid || bytes.size() != 16)
    return {Kind::binary, {0, bytes}};
  scratch.text.clear();
  append_uuid(bytes, scratch.text);
  return {Kind::uuid, {0, scratch.text.view()}};
}

Typed interpret_number(const Datum& datum, Scratch& scratch) {
  const std::optional<int64_t> whole = integer_of(datum);
  if (const std::optional<Kind> kind = counted_kind(datum.schema)) {
    if (!whole) throw BadValue("is not a whole number of 64 bits");
    return moment_from_count(*kind, *whole, datum.schema->unit, scratch);
  }
  if (whole) return {Kind::integer, {*whole, {}}};
  if (datum.text.find_first_of("eE") == std::string_view::npos && !datum.text.starts_with("-0")) {
    return {Kind::decimal, {0, datum.text}};
  }
  scratch.text.clear();
  if (!append_decimal(datum.text, scratch.text)) throw BadValue("is out of range");
  return {Kind::decimal, {0, scratch.text.view()}};
}

bool is_parted_decimal(const Datum& datum) {
  return datum.is_object() && datum.schema != nullptr &&
         datum.schema->meaning == Schema::Meaning::decimal;
}

void append_json_scalar(const Typed& typed, Buffer& out) {
  const Kind kind = typed.kind;
  if (kind == Kind::text) return append_json_string(typed.value.bytes, out);
  const bool is_bare = kind == Kind::boolean ||
                       (is_float(kind) ? std::isfinite(typed.value.real()) : is_number(kind));
  if (!is_bare) out.append('"');
  if (kind == Kind::binary) {
    append_base64(typed.value.bytes, out);
  } else {
    append_text(kind, typed.value, out);
  }
  if (!is_bare) out.append('"');
}

}  // namespace

std::optional<Kind> counted_kind(const Schema* schema) {
  if (schema == nullptr || schema->form != Schema::Form::integer) return {};
  switch (schema->meaning) {
    case Schema::Meaning::date: return Kind::date;
    case Schema::Meaning::time: return Kind::time;
    case Schema::Meaning::timestamp: return Kind::timestamp;
    case Schema::Meaning::instant: return Kind::timestamp_tz;
    default: return {};
  }
}

Typed moment_from_count(Kind kind, int64_t count, TimeUnit unit, Scratch& scratch) {
  if (is_timestamp(kind) && (count == kDebeziumInfinity || count == kDebeziumMinusInfinity)) {
    return {kind, {count > 0 ? kInfinity : kMinusInfinity, {}}};
  }
  const int64_t factor = kind == Kind::date          ? kDay
                         : unit == TimeUnit::seconds ? kSecond
                         : unit == TimeUnit::millis  ? 1000
                                                     : 1;
  if (unit == TimeUnit::nanos && kind != Kind::date) {
    const int64_t below = (count % 1000 + 1000) % 1000;
    scratch.rounded = scratch.rounded || below != 0;
    count = floor_divide(count, 1000) + (below >= 500 ? 1 : 0);
  }
  int64_t micros = 0;
  if (__builtin_mul_overflow(count, factor, &micros) || micros > kFarthestDay * kDay ||
      micros < -kFarthestDay * kDay) {
    throw BadValue("is out of range");
  }
  if (kind == Kind::date) return {kind, {count - kEpochDays, {}}};
  return {kind, {kind == Kind::time ? micros : micros - kEpochDays * kDay, {}}};
}

Typed decimal_from_parts(const Datum& object, Scratch& scratch) {
  const Datum* scale = object.find("scale");
  const Datum* value = object.find("value");
  const std::optional<int64_t> digits = scale != nullptr ? integer_of(*scale) : std::nullopt;
  if (!digits || value == nullptr) throw BadValue("is not a number");
  return decimal_from_bytes(bytes_of(*value, scratch), *digits, scratch);
}

Typed interpret(const Datum& datum, Scratch& scratch) {
  switch (datum.form) {
    case Datum::Form::boolean: return {Kind::boolean, {datum.number, {}}};
    case Datum::Form::integer:
    case Datum::Form::numeral: return interpret_number(datum, scratch);
    case Datum::Form::real: {
      const bool is_single = datum.schema->form == Schema::Form::float32;
      return {is_single ? Kind::float32 : Kind::float64, {datum.number, {}}};
    }
    case Datum::Form::bytes: return interpret_bytes(datum, scratch);
    case Datum::Form::string:
      if (datum.schema != nullptr && datum.schema->form == Schema::Form::bytes) {
        return interpret_bytes(datum, scratch);
      }
      return {Kind::text, {0, datum.text}};
    default:
      if (is_parted_decimal(datum)) return decimal_from_parts(datum, scratch);
      scratch.text.clear();
      append_json(datum, scratch.text);
      return {Kind::json, {0, scratch.text.view()}};
  }
}

void append_json(const Datum& datum, Buffer& out) {
  if (datum.is_null()) return out.append("null");
  if (datum.form == Datum::Form::numeral && !counted_kind(datum.schema))
    return out.append(datum.text);
  if (datum.form < Datum::Form::object || is_parted_decimal(datum)) {
    Scratch scratch;
    return append_json_scalar(interpret(datum, scratch), out);
  }
  out.append(datum.is_object() ? '{' : '[');
  for (const Datum* at = datum.first(); at != datum.past(); at = at->past()) {
    if (at != datum.first()) out.append(',');
    if (datum.is_object()) {
      append_json_string(at->name, out);
      out.append(':');
    }
    append_json(*at, out);
  }
  out.append(datum.is_object() ? '}' : ']');
}

}  // namespace rowlift
