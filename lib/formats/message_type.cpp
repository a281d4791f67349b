#include "formats/message_type.h"

#include <algorithm>
#include <array>

#include "core/calendar.h"
#include "core/text.h"

namespace rowlift {
namespace {

using NamedKind = std::pair<std::string_view, Kind>;

constexpr std::array<NamedKind, 18> kMessageKinds = {{
    {"bool", Kind::boolean},
    {"int32", Kind::integer},
    {"int64", Kind::integer},
    {"uint64", Kind::big_unsigned},
    {"float32", Kind::float32},
    {"float64", Kind::float64},
    {"decimal", Kind::decimal},
    {"string", Kind::text},
    {"binary", Kind::binary},
    {"date", Kind::date},
    {"time", Kind::time},
    {"timestamp", Kind::timestamp},
    {"timestamptz", Kind::timestamp_tz},
    {"uuid", Kind::uuid},
    {"json", Kind::json},
    {"struct", Kind::json},
    {"list", Kind::json},
    {"map", Kind::json},
}};

// Of "12, 2)".
bool take_digits(std::string_view arguments, Type& type) {
  constexpr int kMostDeclaredDigits = 1000;
  if (type.kind != Kind::decimal || !arguments.ends_with(')')) return false;
  arguments.remove_suffix(1);
  const int64_t scale = parse_integer(trim(cut_after(arguments, ','))).value_or(-1);
  const int64_t precision = parse_integer(trim(arguments)).value_or(0);
  if (precision < 1 || precision > kMostDeclaredDigits || scale < 0 || scale > precision) {
    return false;
  }
  type.precision = static_cast<int>(precision);
  type.scale = static_cast<int>(scale);
  type.name += "(" + std::to_string(precision) + "," + std::to_string(scale) + ")";
  return true;
}

}  // namespace

std::optional<Type> message_type(std::string_view name) {
  const bool has_arguments = name.find('(') != std::string_view::npos;
  const std::string_view arguments = trim(cut_after(name, '('));
  Type type{.name = to_lower(trim(name)), .family = "message"};
  const auto* found = std::ranges::find(kMessageKinds, type.name, &NamedKind::first);
  if (found == kMessageKinds.end()) return {};
  type.kind = found->second;
  if (has_arguments && !take_digits(arguments, type)) return {};
  if (type.name == "int32") {
    type.min = std::numeric_limits<int32_t>::min();
    type.max = std::numeric_limits<int32_t>::max();
  }
  if (type.kind == Kind::time) {
    type.min = 0;
    type.max = kDay;
  }
  if (type.kind == Kind::time || is_timestamp(type.kind)) type.scale = 6;
  type.allows_nul = type.kind == Kind::text || type.kind == Kind::json;
  type.allows_non_finite =
      is_float(type.kind) || is_calendar(type.kind) || type.kind == Kind::decimal;
  type.allows_zero_dates = is_calendar(type.kind);
  return type;
}

}  // namespace rowlift
