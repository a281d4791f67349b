#include "connectors/postgres/types.h"

#include <algorithm>
#include <limits>

#include "core/calendar.h"

namespace rowlift::postgres {
namespace {

constexpr int kModifierBase = 4;  // Lengths and precisions are stored with this much added.
constexpr uint32_t kFirstUnstableId = 10'000;
constexpr int kLongestVarchar = 10'485'760;
constexpr int kMostDigits = 1000;

std::string in_brackets(int number) { return number < 0 ? "" : "(" + std::to_string(number) + ")"; }

Type named(Kind kind, std::string name) {
  Type type{.kind = kind, .name = std::move(name), .family = kFamily};
  type.allows_non_finite = is_float(kind) || is_calendar(kind) || kind == Kind::decimal;
  return type;
}

template <typename Integer>
Type integer(const std::string& name) {
  Type type = named(Kind::integer, name);
  type.min = std::numeric_limits<Integer>::min();
  type.max = std::numeric_limits<Integer>::max();
  return type;
}

Type numeric(int modifier) {
  Type type = named(Kind::decimal, "numeric");
  if (modifier < kModifierBase) return type;
  const int packed = modifier - kModifierBase;
  const int precision = packed >> 16;
  const int scale = ((packed & 0x7FF) ^ 0x400) - 0x400;  // Eleven bits, signed.
  type.precision = precision;
  type.scale = scale;
  type.name += "(" + std::to_string(precision) + "," + std::to_string(scale) + ")";
  return type;
}

Type sized(Kind kind, const std::string& name, int length, bool fixed) {
  Type type = named(kind, name + in_brackets(length));
  if (length >= 0) type.max_length = length;
  type.fixed_length = fixed;
  return type;
}

Type short_text(const std::string& name, int bytes) {
  Type type = named(Kind::text, name);
  type.max_bytes = bytes;
  type.stable_wire = false;
  return type;
}

Type temporal(Kind kind, const std::string& name, int digits) {
  Type type = named(kind, name + in_brackets(digits));
  const int64_t first_day = days_from_civil({-4713, 11, 24});
  if (kind != Kind::date) type.scale = digits < 0 ? 6 : digits;
  type.min = kind == Kind::time ? 0 : kind == Kind::date ? first_day : first_day * kDay;
  type.max = kind == Kind::time   ? kDay
             : kind == Kind::date ? days_from_civil({5'874'897, 12, 31})
                                  : days_from_civil({294'277, 1, 1}) * kDay - 1;
  return type;
}

std::optional<Type> unnumbered_type(uint32_t id, int modifier) {
  const int length = modifier < 0 ? -1 : modifier - kModifierBase;
  switch (id) {
    case kBool: return named(Kind::boolean, "boolean");
    case kInt2: return integer<int16_t>("smallint");
    case kInt4: return integer<int32_t>("integer");
    case kInt8: return integer<int64_t>("bigint");
    case kFloat4: return named(Kind::float32, "real");
    case kFloat8: return named(Kind::float64, "double precision");
    case kNumeric: return numeric(modifier);
    case kBytea: return named(Kind::binary, "bytea");
    case kText: return named(Kind::text, "text");
    case kVarchar: return sized(Kind::text, "varchar", length, false);
    case kChar: return sized(Kind::text, length < 0 ? "bpchar" : "char", length, true);
    case kSingleChar: return short_text("\"char\"", 1);
    case kName: return short_text("name", 63);
    case kBit: return sized(Kind::bits, modifier < 0 ? "\"bit\"" : "bit", modifier, modifier >= 0);
    case kVarbit: return sized(Kind::bits, "varbit", modifier, false);
    case kDate: return temporal(Kind::date, "date", -1);
    case kTime: return temporal(Kind::time, "time", modifier);
    case kTimestamp: return temporal(Kind::timestamp, "timestamp", modifier);
    case kTimestampTz: return temporal(Kind::timestamp_tz, "timestamptz", modifier);
    case kInterval:
      return modifier < 0 ? std::optional(named(Kind::interval, "interval")) : std::nullopt;
    case kUuid: return named(Kind::uuid, "uuid");
    case kJson: return named(Kind::json, "json");
    case kJsonb: {
      Type type = named(Kind::json, "jsonb");
      type.json = JsonStorage::parsed;
      return type;
    }
    default: return {};
  }
}

Type known(uint32_t id, int modifier = -1) { return built_in_type(id, modifier).value(); }

Type numeric_of(int precision, int scale) {
  return known(kNumeric, (precision << 16 | (scale & 0x7FF)) + kModifierBase);
}

Type derive_text(const Type& from) {
  if (from.max_length == 0 || from.max_length > kLongestVarchar ||
      from.max_length == from.max_bytes)
    return known(kText);
  return known(from.fixed_length ? kChar : kVarchar,
               static_cast<int>(from.max_length) + kModifierBase);
}

Type derive_integer(const Type& from) {
  for (const uint32_t id : {kInt2, kInt4}) {
    if (holds_every(from, known(id))) return known(id);
  }
  return known(kInt8);
}

}  // namespace

std::optional<Type> built_in_type(uint32_t id, int modifier) {
  std::optional<Type> type = unnumbered_type(id, modifier);
  if (!type) return {};
  type->native = id;
  type->modifier = modifier;
  return type;
}

bool holds_instants(const Type& type) {
  if (type.kind == Kind::array)
    return type.element->kind == Kind::timestamp_tz || holds_instants(*type.element);
  return type.native == kTimestampTzRange || type.native == kTimestampTzMultirange;
}

Type derive_type(const Type& from, bool same_database) {
  if (from.family == kFamily && (from.built_in || same_database)) {
    Type same = from;
    same.allows_any_bytes = false;
    return same;
  }
  const int digits = from.scale.value_or(6) < 6 ? from.scale.value_or(6) : -1;
  switch (from.kind) {
    case Kind::boolean: return known(kBool);
    case Kind::integer: return derive_integer(from);
    case Kind::big_unsigned: return numeric_of(20, 0);
    case Kind::float32: return known(kFloat4);
    case Kind::float64: return known(kFloat8);
    case Kind::decimal:
      if (!from.precision || *from.precision > kMostDigits) return known(kNumeric);
      return numeric_of(*from.precision, from.scale.value_or(0));
    case Kind::bits:
      return from.fixed_length ? known(kBit, static_cast<int>(from.max_length)) : known(kVarbit);
    case Kind::text: return derive_text(from);
    case Kind::binary: return known(kBytea);
    case Kind::date: return known(kDate);
    case Kind::time:
      return holds_every(from, known(kTime)) ? known(kTime, digits) : known(kInterval);
    case Kind::timestamp: return known(kTimestamp, digits);
    case Kind::timestamp_tz: return known(kTimestampTz, digits);
    case Kind::interval: return known(kInterval);
    case Kind::uuid: return known(kUuid);
    case Kind::json: return known(from.json == JsonStorage::verbatim ? kJson : kJsonb);
    case Kind::array: {
      Type array = named(Kind::array, "");
      array.element = std::make_shared<Type>(derive_type(*from.element, false));
      array.name = array.element->name + "[]";
      array.stable_wire = false;
      return array;
    }
    default: return known(kText);
  }
}

Type TypeCatalog::find(uint32_t id, int modifier) {
  const auto key = std::pair(id, modifier);
  if (!known_.contains(key)) {
    const std::optional<Type> built_in = built_in_type(id, modifier);
    Type type = built_in ? *built_in : look_up(id, modifier);
    type.stable_wire = type.stable_wire && connection_.flavor().binary_copy;
    type.allows_any_bytes =
        connection_.reads_any_bytes() &&
        (is_textual(type.kind) || type.kind == Kind::json || type.kind == Kind::array);
    known_.emplace(key, std::move(type));
  }
  return known_.at(key);
}

Type TypeCatalog::look_up(uint32_t id, int modifier) {
  const std::string oid = std::to_string(id);
  const std::vector<Result> results =
      connection_.run("SELECT pg_catalog.format_type(oid, " + std::to_string(modifier) +
                      "), typname, typtype, typbasetype, typtypmod, typelem, typcategory = 'A' AND "
                      "typdelim = ',' AND typname NOT LIKE '%vector', "
                      "typreceive::oid <> 0 FROM pg_catalog.pg_type WHERE oid = " +
                      oid + "; SELECT enumlabel FROM pg_catalog.pg_enum WHERE enumtypid = " + oid +
                      " ORDER BY enumsortorder");
  // The log may speak of a type that has since been dropped.
  if (rows_of(results[0]).empty()) return named(Kind::other, "dropped type " + oid);
  const TextRow row = rows_of(results[0]).at(0);
  const auto number = [&](size_t at) { return std::stoll(sql::cell(row, at)); };
  const std::string short_name = sql::cell(row, 1);
  if (sql::cell(row, 2) == "d")
    return find(static_cast<uint32_t>(number(3)), static_cast<int>(number(4)));

  Type type = named(Kind::other, sql::cell(row, 0));
  type.native = id;
  type.modifier = modifier;
  type.built_in = id < kFirstUnstableId;
  // The reg* types travel as ids that mean something else in another database.
  type.stable_wire = type.built_in && sql::flag(row, 7) && !short_name.starts_with("reg");
  if (sql::cell(row, 2) == "e") {
    type.kind = Kind::enumeration;
    type.native = kAnyEnum;
    type.stable_wire = true;
    for (const TextRow& label : rows_of(results[1])) type.labels.push_back(sql::cell(label, 0));
  } else if (sql::flag(row, 6)) {
    Type element = find(static_cast<uint32_t>(number(5)), modifier);
    // Inside an array literal these stay in the server's own spelling.
    if (element.kind == Kind::binary || element.native == kMoney) element.kind = Kind::other;
    type.kind = Kind::array;
    type.stable_wire = type.stable_wire && element.stable_wire;
    type.element = std::make_shared<Type>(std::move(element));
  } else if (id == kInterval) {
    type.kind = Kind::interval;
    type.scale = std::min(modifier & 0xFFFF, 6);
  } else if (id == kMoney) {
    type.kind = Kind::decimal;
    type.precision = 19;
    type.scale = static_cast<int>(connection_.number("SELECT pg_catalog.scale(0::money::numeric)"));
    type.stable_wire = false;
  } else if (short_name == "citext") {
    type.kind = Kind::text;
    type.exact_equality = false;
  }
  return type;
}

}  // namespace rowlift::postgres
