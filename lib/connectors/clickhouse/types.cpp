#include "connectors/clickhouse/types.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/calendar.h"
#include "core/text.h"

namespace rowlift::clickhouse {
namespace {

constexpr int kMostDigits = 76;

struct IntegerType {
  std::string_view name;
  int bytes;
  int64_t min;
  int64_t max;
};

template <typename Number>
constexpr IntegerType integer_type(std::string_view name) {
  return {name, sizeof(Number), std::numeric_limits<Number>::min(),
          std::numeric_limits<Number>::max()};
}

// Narrowest first.
constexpr std::array kIntegers = {integer_type<int8_t>("Int8"),   integer_type<uint8_t>("UInt8"),
                                  integer_type<int16_t>("Int16"), integer_type<uint16_t>("UInt16"),
                                  integer_type<int32_t>("Int32"), integer_type<uint32_t>("UInt32"),
                                  integer_type<int64_t>("Int64")};

Type make_type(Kind kind, Encoding encoding, int modifier = 0) {
  Type type;
  type.kind = kind;
  type.native = static_cast<uint32_t>(encoding);
  type.modifier = modifier;
  type.allows_non_finite = is_float(kind);
  type.allows_nul = type.allows_any_bytes = encoding == Encoding::string;
  return type;
}

Type ranged(Type type, int64_t min, int64_t max) {
  type.min = min;
  type.max = max;
  return type;
}

Type date32_type() {
  return ranged(make_type(Kind::date, Encoding::days, 4), days_from_civil({1900, 1, 1}),
                days_from_civil({2299, 12, 31}));
}

Type date_time_type() {
  Type type = make_type(Kind::timestamp_tz, Encoding::seconds, 4);
  type.scale = 0;
  const int64_t first = -kDaysTo2000 * kDay;
  return ranged(type, first, first + std::numeric_limits<uint32_t>::max() * kSecond);
}

Type date_time64_type(int digits, Years years) {
  Type type = make_type(Kind::timestamp_tz, Encoding::ticks, digits);
  type.scale = std::min(digits, 6);
  const bool wide = years == Years::from_1_to_9999 && digits <= 6;
  // Nanoseconds fill 64 bits in April 2262.
  const CivilDate end = digits == 9 ? CivilDate{2262, 4, 11} : CivilDate{wide ? 10000 : 2300, 1, 1};
  return ranged(type, days_from_civil({wide ? 1 : 1900, 1, 1}) * kDay,
                days_from_civil(end) * kDay - 1);
}

Type decimal_type(int precision, int scale) {
  const int bytes = precision <= 9 ? 4 : precision <= 18 ? 8 : precision <= 38 ? 16 : 32;
  Type type = make_type(Kind::decimal, Encoding::decimal, bytes);
  type.precision = precision;
  type.scale = scale;
  return type;
}

// Takes the number off the front of "18, 2)".
int take_number(std::string_view& arguments) {
  std::string_view first = arguments;
  arguments = cut_after(first, ',');
  return static_cast<int>(parse_integer(trim(first.substr(0, first.find(')')))).value_or(0));
}

Type parse_type(std::string_view name, Years years) {
  std::string_view arguments = cut_after(name, '(');
  if (const auto* found = std::ranges::find(kIntegers, name, &IntegerType::name);
      found != kIntegers.end()) {
    return ranged(make_type(Kind::integer, Encoding::integer, found->bytes), found->min,
                  found->max);
  }
  if (name == "String") return make_type(Kind::text, Encoding::string);
  if (name == "Bool") return make_type(Kind::boolean, Encoding::integer, 1);
  if (name == "UInt64") return make_type(Kind::big_unsigned, Encoding::big_unsigned, 8);
  if (name == "Float32") return make_type(Kind::float32, Encoding::float32, 4);
  if (name == "Float64") return make_type(Kind::float64, Encoding::float64, 8);
  if (name == "UUID") return make_type(Kind::uuid, Encoding::uuid, 16);
  if (name == "Date32") return date32_type();
  if (name == "Date") {
    return ranged(make_type(Kind::date, Encoding::days, 2), -kDaysTo2000,
                  std::numeric_limits<uint16_t>::max() - kDaysTo2000);
  }
  if (name == "DateTime") return date_time_type();
  if (name == "DateTime64") {
    return date_time64_type(take_number(arguments), years);
  }
  if (name == "Decimal") {
    const int precision = take_number(arguments);
    return decimal_type(precision, take_number(arguments));
  }
  return make_type(Kind::other, Encoding::unsupported);
}

bool unwrap(std::string_view& type, std::string_view opening) {
  if (!type.starts_with(opening) || !type.ends_with(')')) return false;
  type = type.substr(opening.size(), type.size() - opening.size() - 1);
  return true;
}

std::string integer_for(const Type& from) {
  return std::string(std::ranges::find_if(kIntegers, [&](const IntegerType& integer) {
                       return integer.min <= from.min && from.max <= integer.max;
                     })->name);
}

std::string decimal_for(const Type& from) {
  if (!from.precision) return "String";
  // PostgreSQL's scale may be negative, or greater than the precision.
  const int scale = std::max(from.scale.value_or(0), 0);
  const int precision = std::max(*from.precision - from.scale.value_or(0), 0) + scale;
  if (precision > kMostDigits) return "String";
  return "Decimal(" + std::to_string(precision) + ", " + std::to_string(scale) + ")";
}

}  // namespace

ColumnInfo parse_column(const std::string& name, std::string_view type, Years years) {
  ColumnInfo column;
  column.name = name;
  unwrap(type, "LowCardinality(");
  column.nullable = unwrap(type, "Nullable(");
  column.type = parse_type(type, years);
  column.type.name = type;
  column.type.family = "clickhouse";
  return column;
}

std::string type_for(const Type& from) {
  switch (from.kind) {
    case Kind::boolean: return "Bool";
    case Kind::integer: return integer_for(from);
    case Kind::big_unsigned: return "UInt64";
    case Kind::float32: return "Float32";
    case Kind::float64: return "Float64";
    case Kind::decimal: return decimal_for(from);
    case Kind::date: return "Date32";
    case Kind::timestamp:
    case Kind::timestamp_tz:
      return "DateTime64(" + std::to_string(from.scale.value_or(6)) + ", 'UTC')";
    case Kind::uuid: return "UUID";
    default: return "String";
  }
}

std::string spelled_type(const ColumnInfo& column) {
  return column.nullable ? "Nullable(" + column.type.name + ")" : column.type.name;
}

}  // namespace rowlift::clickhouse
