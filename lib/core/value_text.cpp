#include "core/value_text.h"

#include <array>
#include <charconv>
#include <cmath>

#include "core/calendar.h"
#include "core/text.h"

namespace rowlift {
namespace {

constexpr std::array<size_t, 5> kUuidGroupBytes = {4, 2, 2, 2, 6};

void append_real(Kind kind, double real, Buffer& out) {
  if (std::isnan(real)) return out.append("NaN");
  if (std::isinf(real)) return out.append(real > 0 ? "Infinity" : "-Infinity");
  const double size = std::abs(real);
  const auto format = size == 0 || (size >= 1e-4 && size < 1e15) ? std::chars_format::fixed
                                                                 : std::chars_format::scientific;
  char* to = out.room(32);
  out.end_at(kind == Kind::float32
                 ? std::to_chars(to, to + 32, static_cast<float>(real), format).ptr
                 : std::to_chars(to, to + 32, real, format).ptr);
}

}  // namespace

void append_text(Kind kind, Value value, Buffer& out) {
  char* to = out.room(kCalendarTextSize);
  switch (kind) {
    case Kind::boolean: return out.append(value.number != 0 ? "true" : "false");
    case Kind::integer: return out.end_at(std::to_chars(to, to + 20, value.number).ptr);
    case Kind::float32:
    case Kind::float64: return append_real(kind, value.real(), out);
    case Kind::date: return out.end_at(write_date(value.number, to));
    case Kind::time: return out.end_at(write_time(value.number, to));
    case Kind::timestamp: return out.end_at(write_timestamp(value.number, false, to));
    case Kind::timestamp_tz: return out.end_at(write_timestamp(value.number, true, to));
    case Kind::binary: out.append("\\x"); return append_hex(value.bytes, out);
    default: return out.append(value.bytes);
  }
}

std::string text_of(Kind kind, Value value) {
  Buffer text;
  append_text(kind, value, text);
  return std::string(text.view());
}

std::optional<std::string> text_of(Kind kind, const Column& column, size_t row) {
  if (column.is_null(row)) return {};
  return text_of(kind, column.value(row, is_fixed_width(kind)));
}

void append_uuid(std::string_view bytes, Buffer& out) {
  for (const size_t group : kUuidGroupBytes) {
    append_hex(bytes.substr(0, group), out);
    bytes.remove_prefix(group);
    if (!bytes.empty()) out.append('-');
  }
}

bool append_uuid_bytes(std::string_view text, Buffer& out) {
  if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
  if (text.size() != 36) return text.size() == 32 && append_unhexed(text, out);
  size_t at = 0;
  for (const size_t group : kUuidGroupBytes) {
    if (at > 0 && text[at++] != '-') return false;
    if (!append_unhexed(text.substr(at, group * 2), out)) return false;
    at += group * 2;
  }
  return true;
}

}  // namespace rowlift
