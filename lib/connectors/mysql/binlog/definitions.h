#pragma once

#include "connectors/mysql/binlog/table_schema.h"
#include "connectors/mysql/connection.h"
#include "connectors/mysql/dialect.h"

namespace rowlift::binlog {

// Asks the catalog what row images leave out.
class Definitions {
 public:
  explicit Definitions(mysql::Connection& connection)
      : connection_(connection), dialect_(connection.server()) {}

  // Both refuse a table that is missing or cannot be followed.
  SourceTable describe(const TableName& name);
  TableSchema table_schema(const TableName& name) { return schema_of(outline(name)); }

  // These are as in Lookups.
  size_t hidden_columns(const TableName& table);
  std::string character(const std::string& charset, std::string_view bytes);
  std::string charset(uint16_t collation);

 private:
  TableInfo outline(const TableName& name);
  TableSchema schema_of(const TableInfo& table);
  Names exact_labels(const TableName& table, const ColumnInfo& column);
  std::string naming(const TableName& table) const;

  mysql::Connection& connection_;
  mysql::Dialect dialect_;
};

}  // namespace rowlift::binlog
