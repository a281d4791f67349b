#include "connectors/postgres/text_format.h"

#include <algorithm>
#include <charconv>

#include "connectors/postgres/types.h"
#include "connectors/sql/errors.h"
#include "core/calendar.h"
#include "core/text.h"
#include "core/value_text.h"

namespace rowlift::postgres {
namespace {

template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return {};
  return number;
}

template <typename Real>
std::optional<int64_t> parse_real(std::string_view text) {
  const std::optional<Real> real = parse_number<Real>(text);
  return real ? std::optional(Value::of_real(*real).number) : std::nullopt;
}

// Dates reach further than timestamps do.
std::optional<int64_t> parse_date(std::string_view text) {
  if (text.ends_with("infinity")) return text.starts_with('-') ? kMinusInfinity : kInfinity;
  const size_t dash = text.find('-');
  if (dash == std::string_view::npos || text.size() < dash + 6) return {};
  const auto year = parse_number<int64_t>(text.substr(0, dash));
  const auto month = parse_number<int>(text.substr(dash + 1, 2));
  const auto day = parse_number<int>(text.substr(dash + 4, 2));
  if (!year || !month || !day) return {};
  return days_from_civil({text.ends_with(" BC") ? 1 - *year : *year, *month, *day});
}

std::optional<int64_t> parse_fixed(std::string_view text, Kind kind) {
  switch (kind) {
    case Kind::boolean: return text.starts_with('t') ? 1 : 0;
    case Kind::integer: return parse_number<int64_t>(text);
    case Kind::float32: return parse_real<float>(text);
    case Kind::float64: return parse_real<double>(text);
    case Kind::date: return parse_date(text);
    default: {
      const auto parsed = kind == Kind::time ? parse_time(text) : parse_timestamp(text);
      return parsed ? std::optional(parsed->micros) : std::nullopt;
    }
  }
}

// Whatever the locale, an amount shows all its decimal places, and a dash or brackets if negative.
std::string plain_amount(std::string_view text, size_t scale) {
  std::string digits(text);
  std::erase_if(digits, [](char c) { return c < '0' || c > '9'; });
  if (scale > 0 && digits.size() > scale) digits.insert(digits.size() - scale, ".");
  return (text.find_first_of("-(") != std::string_view::npos ? "-" : "") + digits;
}

[[noreturn]] void refuse(std::string_view text, const Type& type) {
  throw sql::server_error(ErrorCode::query_failed, Role::source,
                          "the " + type.name + " '" + excerpt(text) + "' is malformed");
}

}  // namespace

// The server puts each instant in quotes, since it holds a space.
std::string with_utc_instants(std::string_view text) {
  std::string spelled;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find_first_of("\"\\", 1));
    const auto instant = part.starts_with('"') ? parse_timestamp(part.substr(1)) : std::nullopt;
    if (instant) {
      std::string utc = text_of(Kind::timestamp, {instant->micros, {}});
      spelled += '"' + utc.insert(std::min(utc.find(" BC"), utc.size()), "+00");
    } else {
      spelled += part;
    }
    text.remove_prefix(part.size());
  }
  return spelled;
}

void add_parsed(std::string_view text, const Type& type, Column& column) {
  if (is_fixed_width(type.kind)) {
    const std::optional<int64_t> number = parse_fixed(text, type.kind);
    if (!number) refuse(text, type);
    column.add_number(*number);
  } else if (type.kind == Kind::binary) {
    if (!text.starts_with("\\x") || !append_unhexed(text.substr(2), column.buffer())) {
      refuse(text, type);
    }
    column.end_bytes();
  } else if (type.native == kChar) {
    column.add_bytes(text.substr(0, text.find_last_not_of(' ') + 1));
  } else if (type.native == kMoney) {
    column.add_bytes(plain_amount(text, type.scale.value_or(0)));
  } else {
    column.add_bytes(text);
  }
}

}  // namespace rowlift::postgres
