#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rowlift {

// Where a server is. The password is kept apart so that `uri` can never leak it.
struct Endpoint {
  std::string scheme;  // Lower case, without "://".
  std::string uri;     // As the user wrote it, less the password.
  std::optional<std::string> password;
};

// A table as a file names it. An empty schema means the connection's default.
struct TableName {
  std::string schema;
  std::string name;

  std::string display() const { return schema.empty() ? name : schema + "." + name; }
  bool operator==(const TableName&) const = default;
};

// A column that the source computes: a further one, or one in place of a column of that name.
struct Expression {
  std::string name;
  std::string sql;
};

inline constexpr std::string_view kWatermarkPlaceholder = ":watermark";

// The rows to read: a table, perhaps narrowed, or a query.
struct Selection {
  std::optional<TableName> table;
  std::vector<std::string> columns;  // Empty for all.
  std::string where;
  std::string query;                     // One statement, with no closing semicolon.
  std::vector<size_t> watermark_places;  // Where `query` holds the placeholder.
  bool is_ordered = false;               // Whether `query` has an ORDER BY anywhere.
  std::vector<Expression> expressions;
  bool applies_row_security = false;  // Rows that a policy hides may be left out.
  std::string timezone;               // source.timezone as written; empty for the login's own.
};

}  // namespace rowlift
