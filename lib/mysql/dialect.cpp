#include "mysql/dialect.h"

#include <algorithm>
#include <charconv>

#include "core/decimal.h"
#include "core/text.h"
#include "mysql/types.h"

namespace rowlift::mysql {
namespace {

sql::Dialect::Traits traits_of(const Server& server) {
  if (!server.full_featured) return {.hashes_joins = true, .checks_keys_at_end = true};
  return {.foreign_key_checks_off = "SET foreign_key_checks = 0",
          // Unless the whole transaction has deferred them.
          .foreign_key_checks_on = "SET foreign_key_checks = IF(@rowlift_defers_keys, 0, 1)"};
}

bool is_stored_as_text(Kind kind) {
  return is_textual(kind) || kind == Kind::json || kind == Kind::uuid;
}

// A FLOAT compares as the double that equals it, which its own short text does not name.
std::string real_literal(Kind kind, std::string_view text) {
  float single = 0;
  double real = 0;
  std::from_chars(text.data(), text.data() + text.size(), single);
  std::from_chars(text.data(), text.data() + text.size(), real);
  const std::string digits =
      text_of(Kind::float64, Value::of_real(kind == Kind::float32 ? single : real));
  return digits.find('e') == std::string::npos ? digits + "e0" : digits;
}

std::string without_trailing_zeros(const std::string& decimal) {
  return "TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM " + decimal + "))";
}

// The text that docs/history.md specifies, which PostgreSQL's dialect builds too.
std::string hashed_text(const Type& type, const std::string& value) {
  switch (type.kind) {
    case Kind::integer:
    case Kind::big_unsigned: return value + " + 0";  // Drops ZEROFILL's padding.
    case Kind::decimal:
      return type.scale > 0 ? without_trailing_zeros(value + " + 0") : value + " + 0";
    case Kind::float32:
    case Kind::float64:
      return "IF(ABS(" + value + ") < 1e30, " +
             without_trailing_zeros("CAST(" + value + " + 0e0 AS DECIMAL(65,30))") + ", CONCAT(" +
             value + " + 0e0))";
    case Kind::binary: return "LOWER(HEX(" + value + "))";
    case Kind::bits:
      return "LPAD(BIN(" + value + "), " + std::to_string(type.max_length) + ", '0')";
    case Kind::time: return "TIME_FORMAT(" + value + ", '%H:%i:%s.%f')";
    case Kind::timestamp:
    case Kind::timestamp_tz: return "DATE_FORMAT(" + value + ", '%Y-%m-%d %H:%i:%s.%f')";
    default: return value;
  }
}

// MariaDB ignores a derived table's ORDER BY unless it has a LIMIT.
std::string keeping_order(const std::string& select) {
  const std::string words = to_lower(select);
  const auto has = [&](const char* word) { return words.find(word) != std::string::npos; };
  const bool can_limit =
      has("order by") && !has("limit") && !has("fetch") && !has("for update") && !has("share");
  return can_limit ? select + "\nLIMIT 18446744073709551615" : select;
}

}  // namespace

std::string index_hint(const sql::Join& join) {
  return join.table_has_index ? "/*+ JOIN_INDEX(d) */ " : "";
}

Dialect::Dialect(const Server& server) : sql::Dialect(traits_of(server)), server_(server) {}

std::string Dialect::name(std::string_view identifier) const { return enclose(identifier, '`'); }

std::string Dialect::string(std::string_view text) const {
  const bool plain =
      std::ranges::none_of(text, [](char byte) { return byte == '\\' || byte == '\0'; });
  return plain ? enclose(text, '\'') : "_utf8mb4 x'" + to_hex(text) + "'";
}

std::string Dialect::literal(const Type& type, std::string_view text) const {
  if (is_float(type.kind)) return real_literal(type.kind, text);
  // Quoted, a number would be compared as a double.
  if (Buffer number;
      is_number(type.kind) && append_decimal(text, number) && is_finite_decimal(number.view())) {
    return std::string(number.view());
  }
  if (type.kind == Kind::binary) return "x" + enclose(text.substr(2), '\'');
  if (type.kind == Kind::bits) return "b" + enclose(text, '\'');
  if (is_calendar(type.kind) && text.ends_with("+00:00")) text.remove_suffix(6);
  return string(text);
}

std::string Dialect::as_text(const Type& type, const std::string& value) const {
  if (type.kind == Kind::binary)
    return "CONCAT(" + string("\\x") + ", " + hashed_text(type, value) + ")";
  if (type.kind == Kind::float32) return value + " + 0e0";  // On its own it prints six digits.
  return type.kind == Kind::bits ? hashed_text(type, value) : value;
}

std::string Dialect::differs(const Type& type, const std::string& left,
                             const std::string& right) const {
  const auto comparable = [&](const std::string& value) {
    if (type.kind != Kind::text && type.kind != Kind::json) return value;
    if (type.native == kUtf8mb4 && !server_.exact_collation.empty())
      return value + " COLLATE " + server_.exact_collation;
    // MariaDB casts a value above max_allowed_packet to NULL.
    const bool is_short = std::min(type.max_length, type.max_bytes) <= 0xFFFF;
    return is_short || !server_.mariadb ? "CAST(" + value + " AS BINARY)"
                                        : "SHA2(" + value + ", 256)";
  };
  return "NOT (" + comparable(left) + " <=> " + comparable(right) + ")";
}

std::string Dialect::fingerprint(const Type& type, const std::string& value) const {
  return is_stored_as_text(type.kind) ? "SHA2(CONVERT(" + value + " USING utf8mb4), 256)" : value;
}

std::string Dialect::record_hash(const std::vector<sql::Operand>& operands) const {
  return "MD5(CONCAT(" +
         join(operands, ", ",
              [](const sql::Operand& operand) {
                const std::string text =
                    "CONVERT(" + hashed_text(operand.type, operand.expression) + " USING utf8mb4)";
                return "COALESCE(CONCAT(CHAR_LENGTH(" + text + "), ':', " + text + "), 'N')";
              }) +
         "))";
}

std::string Dialect::hex_number(const std::string& digits) const {
  return "CAST(CONV(" + digits + ", 16, 10) AS UNSIGNED)";
}

ColumnInfo Dialect::derive_column(const std::string& name, const Type& from, ColumnUse use) const {
  return mysql::derive_column(name, from, use, server_);
}

std::string Dialect::table_options(const TableInfo& table) const {
  return std::string(server_.full_featured ? " ENGINE=InnoDB" : "") +
         (table.made_by_transform ? " COMMENT=" + string(kTransformMark) : "");
}

std::string Dialect::temporary_name(const TableName& beside, const std::string& name) const {
  return table({beside.schema, name});
}

// Its indexes are declared here, since CREATE INDEX would commit the load.
std::string Dialect::create_temporary(const std::string& table,
                                      const std::vector<ColumnInfo>& columns,
                                      const Names& lookup) const {
  const std::string parts = join(lookup, ", ", [&](const std::string& column) {
    const Type& type = columns[position_of(columns, column).value()].type;
    const int64_t length =
        std::min({type.max_length, type.max_bytes / 4, index_length(lookup.size())});
    const bool whole = (type.kind != Kind::text && type.kind != Kind::binary) ||
                       (length == type.max_length && type.name.ends_with(')'));
    return name(column) + (whole ? "" : "(" + std::to_string(length) + ")");
  });
  return "CREATE TEMPORARY TABLE " + table + " (" + definitions(columns) + ", PRIMARY KEY (" +
         sql::kOrdinal + ")" + (lookup.empty() ? "" : ", KEY (" + parts + ")") + ")" +
         table_options({});
}

std::string Dialect::drop_temporary(const std::string& table) const {
  return "DROP TEMPORARY TABLE " + table;
}

// ANALYZE would commit too, so joined() fixes the order of joins instead.
std::string Dialect::analyze(const std::string& /*table*/, const Names& /*columns*/,
                             bool /*table_has_index*/) const {
  return "";
}

std::string Dialect::index_ordinals(const std::string& /*table*/) const { return ""; }

std::string Dialect::fill(const std::string& table, const Names& columns, const std::string& select,
                          const Names& selected) const {
  return "INSERT INTO " + table + " (" + sql::kOrdinal + ", " + list(columns) +
         ") SELECT ROW_NUMBER() OVER (), " + list(selected) + " FROM (\n" + keeping_order(select) +
         "\n) AS selected";
}

std::string Dialect::joined(const sql::Join& join) const {
  const std::string temporary = join.temporary + " s";
  const std::string table = join.table + " d";
  return (join.table_has_index ? temporary + " STRAIGHT_JOIN " + table
                               : table + " STRAIGHT_JOIN " + temporary) +
         " ON " + join.on;
}

std::string Dialect::update(const sql::Join& on, const std::vector<sql::Assignment>& assignments,
                            const std::string& where) const {
  return "UPDATE " + index_hint(on) + joined(on) + " SET " +
         join(assignments, ", ",
              [&](const auto& set) { return "d." + name(set.column) + " = " + set.value; }) +
         " WHERE " + where;
}

std::string Dialect::delete_from(const std::string& table) const {
  return "DELETE d FROM " + table + " d";
}

}  // namespace rowlift::mysql
