#include "core/type.h"

#include <algorithm>

namespace rowlift {
namespace {

bool counts(Kind kind) { return is_number(kind) || kind == Kind::boolean || kind == Kind::bits; }
bool is_duration(Kind kind) { return kind == Kind::time || kind == Kind::interval; }

bool keeps_scale(const Type& from, const Type& to) {
  return !to.scale || (from.scale && *from.scale <= *to.scale);
}

bool keeps_digits(const Type& from, const Type& to) {
  if (!keeps_scale(from, to) || (from.allows_negative && !to.allows_negative)) return false;
  if (!to.precision) return true;
  return from.precision &&
         *from.precision - from.scale.value_or(0) <= *to.precision - to.scale.value_or(0);
}

bool keeps_range(const Type& from, const Type& to) {
  return to.min <= from.min && from.max <= to.max &&
         (!from.allows_zero || to.allows_zero || to.min <= 0) &&
         (!from.allows_zero_dates || to.allows_zero_dates);
}

bool keeps_text(const Type& from, const Type& to) {
  const int64_t characters = std::min(from.max_length, from.max_bytes);
  const int64_t bytes = characters < from.max_bytes / 4 ? characters * 4 : from.max_bytes;
  return characters <= to.max_length && bytes <= to.max_bytes &&
         (!from.allows_nul || to.allows_nul) &&
         (to.charset == Charset::unicode || to.charset == from.charset);
}

bool keeps_length(const Type& from, const Type& to) {
  return to.fixed_length ? from.fixed_length && from.max_length == to.max_length
                         : from.max_length <= to.max_length;
}

}  // namespace

bool can_convert(const Type& from, const Type& to) {
  if (from.kind == to.kind || is_textual(from.kind) || is_textual(to.kind)) return true;
  if (counts(from.kind) && counts(to.kind)) return true;
  if (is_calendar(from.kind) && is_calendar(to.kind)) return true;
  if (is_duration(from.kind) && is_duration(to.kind)) return true;
  switch (to.kind) {
    case Kind::binary: return from.kind == Kind::uuid || from.kind == Kind::json;
    case Kind::uuid: return from.kind == Kind::binary;
    case Kind::array: return from.kind == Kind::json;
    case Kind::json:
      return from.kind == Kind::array || from.kind == Kind::binary || is_number(from.kind) ||
             from.kind == Kind::boolean;
    default: return false;
  }
}

bool holds_every(const Type& from, const Type& to) {
  if (from.kind != to.kind || (from.allows_non_finite && !to.allows_non_finite)) return false;
  switch (to.kind) {
    case Kind::integer:
    case Kind::date: return keeps_range(from, to);
    case Kind::time:
    case Kind::timestamp:
    case Kind::timestamp_tz: return keeps_range(from, to) && keeps_scale(from, to);
    case Kind::float32:
    case Kind::float64:
    case Kind::decimal: return keeps_digits(from, to);
    case Kind::text: return keeps_text(from, to);
    case Kind::bits:
    case Kind::binary: return keeps_length(from, to);
    case Kind::json: return to.json == JsonStorage::verbatim || to.json == from.json;
    case Kind::enumeration:
    case Kind::set: return from.labels == to.labels;
    case Kind::interval:  // A name with further words, such as `interval day`, limits the fields.
      return keeps_scale(from, to) &&
             (from.name == to.name || to.name.find(' ') == std::string::npos);
    case Kind::array: return holds_every(*from.element, *to.element);
    case Kind::other: return from.name == to.name;
    default: return true;
  }
}

bool keeps_distinct(const Type& from, const Type& to) {
  switch (to.kind) {
    case Kind::text: return !to.fixed_length || from.fixed_length || !is_textual(from.kind);
    case Kind::enumeration:
    case Kind::binary: return true;
    case Kind::uuid: return from.kind == Kind::uuid || from.kind == Kind::binary;
    case Kind::boolean:
    case Kind::integer:
    case Kind::big_unsigned: return !is_textual(from.kind);
    case Kind::decimal:
      return is_whole(from.kind) ? to.scale.value_or(0) >= 0
                                 : from.kind == to.kind && keeps_scale(from, to);
    case Kind::date: return from.kind == to.kind;
    case Kind::time:
    case Kind::timestamp:
    case Kind::timestamp_tz: return from.kind == to.kind && keeps_scale(from, to);
    default: return holds_every(from, to);
  }
}

bool shares_wire(const Type& from, const Type& to) {
  if (from.family != to.family || !from.stable_wire || !to.stable_wire) return false;
  return from.native == to.native && (from.modifier == to.modifier || holds_every(from, to));
}

}  // namespace rowlift
