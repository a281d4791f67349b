#include "connectors/mysql/binlog/json_text.h"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdio>

#include "connectors/mysql/binlog/byte_reader.h"
#include "connectors/mysql/binlog/packed_values.h"
#include "core/base64.h"
#include "core/text.h"

namespace rowlift::binlog {
namespace {

enum class JsonType : uint8_t {
  small_object,
  large_object,
  small_array,
  large_array,
  literal,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  real,
  string,
  opaque = 15,  // A value of one of the server's own types, whose number comes first.
};

enum OpaqueType : uint8_t {
  kTimestamp = 7,
  kDate = 10,
  kTime = 11,
  kDatetime = 12,
  kDecimal = 246
};

constexpr int kDeepest = 200;  // The server allows 100.

template <typename Integer>
void append_integer(Integer number, Buffer& out) {
  char* digits = out.room(20);
  out.end_at(std::to_chars(digits, digits + 20, number).ptr);
}

// The shortest digits that name the double, with an exponent only beyond 15 places of padding.
void append_real(double real, Buffer& out) {
  constexpr int kMostPlaces = 15;
  if (!std::isfinite(real)) throw Malformed("its JSON has a number that is not finite");
  if (std::signbit(real)) out.append('-');
  std::array<char, 32> room;
  const std::string_view text(
      room.data(),
      std::to_chars(room.begin(), room.end(), std::abs(real), std::chars_format::scientific).ptr);
  const size_t mark = text.find('e');
  const std::string_view first = text.substr(0, 1);
  const std::string_view others = mark > 1 ? text.substr(2, mark - 2) : "";
  int exponent = 0;
  std::from_chars(text.data() + mark + (text[mark + 1] == '+' ? 2 : 1), text.end(), exponent);

  const auto append_zeros = [&](int64_t count) {
    for (; count > 0; --count) out.append('0');
  };
  const bool has_fraction = exponent < std::ssize(others);
  if (exponent < -kMostPlaces || (exponent >= kMostPlaces && !has_fraction)) {
    out.append(text.substr(0, mark + 1));
    append_integer(exponent, out);
  } else if (exponent < 0) {
    out.append("0.");
    append_zeros(-exponent - 1);
    out.append(first);
    out.append(others);
  } else {
    out.append(first);
    out.append(others.substr(0, exponent));
    append_zeros(exponent - std::ssize(others));
    out.append('.');
    out.append(has_fraction ? others.substr(exponent) : "0");
  }
}

void append_quoted(std::string_view text, Buffer& out) {
  constexpr std::string_view kSpecial = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  out.append('"');
  size_t written = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (static_cast<uint8_t>(text[at]) >= ' ' && text[at] != '"' && text[at] != '\\') continue;
    out.append(text.substr(written, at - written));
    written = at + 1;
    out.append('\\');
    if (const size_t special = kSpecial.find(text[at]); special != std::string_view::npos) {
      out.append(kLetters[special]);
    } else {
      out.append("u00");
      append_hex(text.substr(at, 1), out);
    }
  }
  out.append(text.substr(written));
  out.append('"');
}

void append_base64_lines(std::string_view bytes, Buffer& out) {
  constexpr size_t kBytesInLine = 57;
  for (size_t at = 0; at < bytes.size(); at += kBytesInLine) {
    if (at > 0) out.append("\\n");
    append_base64(bytes.substr(at, kBytesInLine), out);
  }
}

void append_temporal(uint8_t type, int64_t packed, Buffer& out) {
  const TimeFields fields =
      type == kTime ? TimeFields::of_time(packed) : TimeFields::of_datetime(packed);
  out.append(fields.negative ? "\"-" : "\"");
  if (type != kTime) {
    out.advance(std::snprintf(out.room(kCalendarTextSize), kCalendarTextSize, "%04d-%02d-%02d%s",
                              static_cast<int>(fields.date.year), fields.date.month,
                              fields.date.day, type == kDate ? "" : " "));
  }
  if (type != kDate) {
    out.advance(std::snprintf(out.room(kCalendarTextSize), kCalendarTextSize, "%02d:%02d:%02d.%06d",
                              static_cast<int>(fields.hours), fields.minutes, fields.seconds,
                              fields.micros));
  }
  out.append('"');
}

// After a size of seven bits a byte, the low ones first.
std::string_view read_sized(ByteReader& in) {
  size_t size = 0;
  for (int shift = 0; shift < 35; shift += 7) {
    const uint8_t part = in.byte();
    size |= static_cast<size_t>(part & 0x7F) << shift;
    if (part < 0x80) return in.bytes(size);
  }
  throw Malformed("its JSON has a string of an impossible size");
}

void append_opaque(ByteReader& in, Buffer& out) {
  const uint8_t type = in.byte();
  ByteReader value(read_sized(in));
  if (type == kDecimal) {
    const int precision = value.byte();
    const int scale = value.byte();
    append_packed_decimal(value, precision, scale, out);
  } else if (type == kDate || type == kTime || type == kDatetime || type == kTimestamp) {
    append_temporal(type, value.little_signed(8), out);
  } else {
    out.append("\"base64:type");
    append_integer(type, out);
    out.append(':');
    append_base64_lines(value.rest(), out);
    out.append('"');
  }
}

void append_value(JsonType type, ByteReader in, int depth, Buffer& out);

// A count and a size, an entry for each key, an entry for each value, then keys and values. An
// entry holds an offset from the start, or the value itself if that fits.
void append_container(std::string_view bytes, bool object, bool large, int depth, Buffer& out) {
  if (depth > kDeepest) throw Malformed("its JSON is nested too deeply");
  const size_t width = large ? 4 : 2;
  const auto from = [&](size_t offset) {
    ByteReader in(bytes);
    in.skip(offset);
    return in;
  };
  ByteReader values(bytes);
  const size_t count = values.little(width);
  values.skip(width);
  ByteReader keys(values.bytes(object ? count * (width + 2) : 0));

  out.append(object ? '{' : '[');
  for (size_t at = 0; at < count; ++at) {
    if (at > 0) out.append(", ");
    if (object) {
      ByteReader key = from(keys.little(width));
      append_quoted(key.bytes(keys.little(2)), out);
      out.append(": ");
    }
    const auto type = static_cast<JsonType>(values.byte());
    ByteReader entry(values.bytes(width));
    const bool inlined =
        type >= JsonType::literal && type <= (large ? JsonType::uint32 : JsonType::uint16);
    append_value(type, inlined ? entry : from(entry.little(width)), depth + 1, out);
  }
  out.append(object ? '}' : ']');
}

void append_value(JsonType type, ByteReader in, int depth, Buffer& out) {
  switch (type) {
    case JsonType::small_object: return append_container(in.rest(), true, false, depth, out);
    case JsonType::large_object: return append_container(in.rest(), true, true, depth, out);
    case JsonType::small_array: return append_container(in.rest(), false, false, depth, out);
    case JsonType::large_array: return append_container(in.rest(), false, true, depth, out);
    case JsonType::literal: {
      const uint8_t literal = in.byte();
      return out.append(literal == 0 ? "null" : literal == 1 ? "true" : "false");
    }
    case JsonType::int16: return append_integer(in.little_signed(2), out);
    case JsonType::uint16: return append_integer(in.little(2), out);
    case JsonType::int32: return append_integer(in.little_signed(4), out);
    case JsonType::uint32: return append_integer(in.little(4), out);
    case JsonType::int64: return append_integer(in.little_signed(8), out);
    case JsonType::uint64: return append_integer(in.little(8), out);
    case JsonType::real: return append_real(std::bit_cast<double>(in.little(8)), out);
    case JsonType::string: return append_quoted(read_sized(in), out);
    case JsonType::opaque: return append_opaque(in, out);
  }
  throw Malformed("its JSON has a value of an unknown type");
}

}  // namespace

void append_json_text(std::string_view binary, Buffer& out) {
  // What a NOT NULL column holds when it was given no value.
  if (binary.empty()) return out.append("null");
  append_value(static_cast<JsonType>(binary[0]), ByteReader(binary.substr(1)), 0, out);
}

}  // namespace rowlift::binlog
