#include "connectors/mysql/types.h"

#include <algorithm>
#include <map>

#include "core/calendar.h"
#include "core/text.h"

namespace rowlift::mysql {
namespace {

const std::string kFamily = "mysql";
constexpr unsigned kBinaryCharset = 63;
constexpr int kVectorField = 242;  // Which older client libraries do not name.
constexpr int kMostDigits = 65;
constexpr int kMostDecimals = 30;
constexpr int64_t kShortLength = 255;  // Longer varchars soon fill a row's 65,535 bytes.

// "decimal(10,2) unsigned" in parts.
struct Declaration {
  explicit Declaration(const std::string& text)
      : base(to_lower(text.substr(0, text.find_first_of("( ")))) {
    const size_t open = text.find('(');
    const size_t close = text.rfind(')');
    if (open != std::string::npos) inside = text.substr(open + 1, close - open - 1);
    is_unsigned = text.find("unsigned", open == std::string::npos ? 0 : close) != std::string::npos;
  }

  std::optional<int> number(size_t at) const {
    const std::vector<std::string_view> parts = split(inside, ',');
    if (at >= parts.size()) return {};
    return parse_integer(trim(parts[at]));
  }

  std::string base;
  std::string inside;
  bool is_unsigned = false;
};

std::vector<std::string> parse_labels(std::string_view list) {
  std::vector<std::string> labels;
  for (size_t at = 0; at < list.size(); at += 2) {
    std::string& label = labels.emplace_back();
    for (++at; at + 1 < list.size() && (list[at] != '\'' || list[at + 1] == '\''); ++at) {
      const bool escaped = list[at] == '\\';
      if (escaped || list[at] == '\'') ++at;
      const char letter = list[at];
      label += !escaped        ? letter
               : letter == 'n' ? '\n'
               : letter == 'r' ? '\r'
               : letter == '0' ? '\0'
                               : letter;
    }
  }
  return labels;
}

bool parse_number(const Declaration& declared, Type& type) {
  static const std::map<std::string, int> integer_bits = {
      {"tinyint", 8}, {"smallint", 16}, {"mediumint", 24}, {"int", 32}, {"bigint", 64}};
  type.allows_negative = !declared.is_unsigned;
  if (const auto bits = integer_bits.find(declared.base); bits != integer_bits.end()) {
    type.kind = bits->second == 64 && declared.is_unsigned ? Kind::big_unsigned : Kind::integer;
    if (bits->second == 64) return true;
    type.min = declared.is_unsigned ? 0 : -(int64_t{1} << (bits->second - 1));
    type.max = type.min + (int64_t{1} << bits->second) - 1;
  } else if (declared.base == "year") {
    type.kind = Kind::integer;
    type.min = 1901;
    type.max = 2155;
    type.allows_zero = true;
  } else if (declared.base == "decimal" || declared.base == "float" || declared.base == "double") {
    type.kind = declared.base == "decimal" ? Kind::decimal
                : declared.base == "float" ? Kind::float32
                                           : Kind::float64;
    type.precision = declared.number(0);
    type.scale = declared.number(1);
  } else {
    return false;
  }
  return true;
}

bool parse_temporal(const Declaration& declared, const Server& server, Type& type) {
  const int64_t first_day = days_from_civil({1, 1, 1});
  const int64_t last_day = days_from_civil({9999, 12, 31});
  const int64_t unix_epoch = days_from_civil({1970, 1, 1}) * kDay;
  const auto is = [&](Kind kind, int64_t min, int64_t max) {
    type.kind = kind;
    type.min = min;
    type.max = max;
    type.allows_zero_dates = kind != Kind::time && server.stores_zero_dates;
    if (kind != Kind::date) type.scale = declared.number(0).value_or(0);
    return true;
  };
  if (declared.base == "date") return is(Kind::date, first_day, last_day);
  if (declared.base == "datetime")
    return is(Kind::timestamp, first_day * kDay, (last_day + 1) * kDay - 1);
  // The limits below are the widest of any version; a server with narrower ones refuses the row.
  const int64_t longest_time = kSecond * 839 * 3600 - 1;
  if (declared.base == "time") return is(Kind::time, -longest_time, longest_time);
  if (declared.base != "timestamp") return false;
  const int64_t seconds = int64_t{1} << (server.timestamps_pass_2038 ? 32 : 31);
  return is(Kind::timestamp_tz, unix_epoch + kSecond, unix_epoch + seconds * kSecond - 1);
}

void set_charset(const std::string& collation, const Server& server, Type& type) {
  const std::string charset = collation.substr(0, collation.find('_'));
  const bool is_utf8mb3 = charset == "utf8" || charset == "utf8mb3";
  type.native = charset == "utf8mb4"               ? kUtf8mb4
                : is_utf8mb3 || charset == "ascii" ? kAsBytes
                                                   : kConverted;
  type.charset = is_utf8mb3            ? Charset::basic_plane
                 : charset == "latin1" ? Charset::windows_1252
                 : charset == "ascii"  ? Charset::ascii
                                       : Charset::unicode;
  type.exact_equality = type.kind != Kind::text || collation == server.exact_collation;
  // Only UTF-8 takes as many bytes there as here.
  if (type.native == kConverted)
    type.max_length = std::min(type.max_length, std::exchange(type.max_bytes, Type::kUnlimited));
}

bool parse_string(const Declaration& declared, Type& type) {
  static const std::map<std::string, int> length_bits = {
      {"tiny", 8}, {"", 16}, {"medium", 24}, {"long", 32}};
  const std::string& base = declared.base;
  if (base == "char" || base == "varchar" || base == "binary" || base == "varbinary" ||
      base == "bit") {
    type.kind = base == "bit" ? Kind::bits : base.ends_with("char") ? Kind::text : Kind::binary;
    type.max_length = declared.number(0).value_or(1);
    type.fixed_length = !base.starts_with("var");
  } else if (base.ends_with("text") || base.ends_with("blob")) {
    type.kind = base.ends_with("text") ? Kind::text : Kind::binary;
    (type.kind == Kind::text ? type.max_bytes : type.max_length) =
        (int64_t{1} << length_bits.at(base.substr(0, base.size() - 4))) - 1;
  } else if (base == "enum" || base == "set") {
    type.kind = base == "enum" ? Kind::enumeration : Kind::set;
    type.labels = parse_labels(declared.inside);
    // The catalog shows ? for a character beyond U+FFFF, so such a list is not to be trusted.
    if (declared.inside.find('?') != std::string::npos) {
      type.labels.clear();
      type.name = base == "enum" ? "varchar(255)" : "text";
    }
  } else {
    return false;
  }
  return true;
}

bool is_spatial(const std::string& base) {
  return base.starts_with("geom") || base.ends_with("point") || base.ends_with("linestring") ||
         base.ends_with("polygon");
}

std::string with_size(const std::string& base, int64_t size) {
  return base + "(" + std::to_string(size) + ")";
}

std::string decimal_of(int64_t precision, int64_t scale) {
  return "decimal(" + std::to_string(precision) + "," + std::to_string(scale) + ")";
}

std::string declare_result(const MYSQL_FIELD& field) {
  const std::string sign = (field.flags & UNSIGNED_FLAG) != 0 ? " unsigned" : "";
  const int64_t length = static_cast<int64_t>(field.length);
  const int64_t digits = std::min(field.decimals, 6U);
  if (static_cast<int>(field.type) == kVectorField) return with_size("vector", length / 4);
  switch (field.type) {
    case MYSQL_TYPE_TINY: return "tinyint" + sign;
    case MYSQL_TYPE_SHORT: return "smallint" + sign;
    case MYSQL_TYPE_INT24: return "mediumint" + sign;
    case MYSQL_TYPE_LONG: return "int" + sign;
    case MYSQL_TYPE_LONGLONG: return "bigint" + sign;
    case MYSQL_TYPE_YEAR: return "year";
    case MYSQL_TYPE_FLOAT: return "float";
    case MYSQL_TYPE_DOUBLE: return "double";
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL: {
      const int64_t precision = length - (field.decimals > 0 ? 1 : 0) - (sign.empty() ? 1 : 0);
      return decimal_of(std::clamp<int64_t>(precision, std::max(field.decimals, 1U), kMostDigits),
                        field.decimals);
    }
    case MYSQL_TYPE_BIT: return with_size("bit", length);
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_NEWDATE: return "date";
    case MYSQL_TYPE_TIME: return with_size("time", digits);
    case MYSQL_TYPE_DATETIME: return with_size("datetime", digits);
    case MYSQL_TYPE_TIMESTAMP: return with_size("timestamp", digits);
    case MYSQL_TYPE_JSON: return "json";
    case MYSQL_TYPE_GEOMETRY: return "geometry";
    case MYSQL_TYPE_NULL: return "longtext";
    case MYSQL_TYPE_STRING:
    case MYSQL_TYPE_VAR_STRING:
      if (length > 0xFFFF) break;
      return field.charsetnr == kBinaryCharset ? with_size("varbinary", length)
                                               : with_size("varchar", (length + 3) / 4);
    default: break;
  }
  return field.charsetnr == kBinaryCharset ? "longblob" : "longtext";
}

std::string declare_string(int64_t length, bool text, ColumnUse use) {
  const std::string varying = text ? "varchar" : "varbinary";
  if (use.key_columns > 0)
    return with_size(varying, std::min(length, index_length(use.key_columns)));
  if (length <= kShortLength) return with_size(varying, length);
  const int64_t widest = text ? 4 : 1;
  const std::string size = length <= 0xFFFF / widest     ? ""
                           : length <= 0xFFFFFF / widest ? "medium"
                                                         : "long";
  return size + (text ? "text" : "blob");
}

std::string declare_decimal(const Type& from, const Server& server) {
  const int scale =
      std::clamp(from.scale.value_or(kMostDecimals), 0, server.mariadb ? 38 : kMostDecimals);
  const int whole =
      from.precision ? std::max(0, *from.precision - from.scale.value_or(0)) : kMostDigits;
  return decimal_of(std::clamp(whole + scale, 1, kMostDigits), scale);
}

std::string declare_integer(const Type& from, const Server& server) {
  for (const char* name : {"smallint", "int"}) {
    if (holds_every(from, parse_type(name, "", server))) return name;
  }
  return "bigint";
}

std::string declare(const Type& from, ColumnUse use, const Server& server) {
  const int digits = from.scale.value_or(6);
  // An old server would make a NOT NULL timestamp follow the clock.
  const bool keeps_name =
      from.family == kFamily && from.kind != Kind::text && from.kind != Kind::json &&
      from.kind != Kind::uuid && from.kind != Kind::other && from.kind != Kind::decimal &&
      from.kind != Kind::binary &&
      (from.kind != Kind::timestamp_tz || (use.key_columns == 0 && server.in_utc));
  if (keeps_name || (from.family == kFamily && is_spatial(from.name))) return from.name;
  if (is_vector(from) && server.has_vectors && use.key_columns == 0) return from.name;
  switch (from.kind) {
    case Kind::boolean: return "tinyint(1)";
    case Kind::integer: return declare_integer(from, server);
    case Kind::float32: return "float";
    case Kind::float64: return "double";
    case Kind::decimal: return declare_decimal(from, server);
    case Kind::bits:
      return from.fixed_length && from.max_length <= 64
                 ? with_size("bit", from.max_length)
                 : declare_string(from.max_length, true, use);
    case Kind::date: return "date";
    case Kind::time: return with_size("time", digits);
    case Kind::timestamp:
    case Kind::timestamp_tz: return with_size("datetime", digits);
    case Kind::uuid: return "char(36)";
    case Kind::binary: return declare_string(from.max_length, false, use);
    case Kind::enumeration: return declare_string(kShortLength, true, use);
    case Kind::json:
    case Kind::array:
      if (use.key_columns == 0) return "json";
      [[fallthrough]];
    default: return declare_string(std::min(from.max_length, from.max_bytes), true, use);
  }
}

}  // namespace

Type parse_type(const std::string& declaration, const std::string& collation,
                const Server& server) {
  const Declaration declared(declaration);
  Type type{.name = declaration, .family = kFamily, .allows_nul = true, .stable_wire = false};
  if (parse_number(declared, type) || parse_temporal(declared, server, type)) return type;
  if (parse_string(declared, type)) {
    if (is_textual(type.kind)) set_charset(collation, server, type);
  } else if (declared.base == "vector") {
    type.kind = Kind::binary;
    if (const auto floats = declared.number(0)) type.max_length = int64_t{4} * *floats;
  } else if (is_spatial(declared.base)) {
    type.kind = Kind::binary;
    type.swaps_axes = !server.mariadb;
  } else {
    type.kind = declared.base == "json"   ? Kind::json
                : declared.base == "uuid" ? Kind::uuid
                                          : Kind::other;
    type.json = server.mariadb ? JsonStorage::verbatim : JsonStorage::parsed_with_doubles;
    if (type.kind == Kind::json && server.misreads_json_doubles)
      type.precision = std::numeric_limits<double>::digits10;
    type.native = kConverted;
  }
  return type;
}

Type type_of(const MYSQL_FIELD& field, const Server& server) {
  Type type = parse_type(declare_result(field), "utf8mb4_general_ci", server);
  if ((field.flags & SET_FLAG) != 0 && type.kind == Kind::text) type.kind = Kind::set;
  return type;
}

bool is_vector(const Type& type) {
  return type.family == kFamily && type.name.starts_with("vector");
}

void hold_json(Type& text) {
  text.kind = Kind::json;
  text.exact_equality = true;
}

ColumnInfo derive_column(const std::string& name, const Type& from, ColumnUse use,
                         const Server& server) {
  const std::string exact = server.exact_collation.empty() ? "utf8mb4_bin" : server.exact_collation;
  // A key must tell 'a' from 'A', and so must a list of labels.
  const bool is_exact = use.key_columns > 0 || !from.labels.empty();
  ColumnInfo column{name, parse_type(declare(from, use, server),
                                     is_exact ? exact : "utf8mb4_general_ci", server)};
  if (column.type.native == kUtf8mb4)
    column.collation = is_exact ? "COLLATE " + exact : "CHARACTER SET utf8mb4";
  return column;
}

int64_t index_length(size_t columns) {
  constexpr int64_t kIndexBytes = 3072;
  return kIndexBytes / 4 / static_cast<int64_t>(columns);
}

}  // namespace rowlift::mysql
