#pragma once

#include <string>
#include <vector>

#include "engine/table.h"
#include "mysql/connection.h"
#include "mysql/dialect.h"

namespace rowlift::mysql {

// Reads table definitions.
class Catalog {
 public:
  Catalog(Connection& connection, const Dialect& dialect)
      : connection_(connection), dialect_(dialect) {}

  // Its name, columns and indexes: all that reading it takes.
  TableInfo outline(const TableName& name);
  TableInfo describe(const TableName& name);
  bool has_table(const TableName& name);
  // As Destination::find_references().
  std::vector<std::string> find_references(TableInfo& table, bool for_deleting);
  TableList list_tables(const std::string& schema);
  std::vector<TableLink> find_links(const std::vector<TableName>& tables);
  // The views that read `column` of `table`, as far as this user may see.
  Names views_reading(const TableName& table, const std::string& column);

 private:
  TableName qualified(const TableName& name) const;
  std::string is(const std::string& schema_column, const std::string& name_column,
                 const TableName& table) const;
  void read_columns(TableInfo& table);
  void read_indexes(TableInfo& table);
  std::vector<ForeignKey> foreign_keys(const std::string& condition);
  std::optional<int64_t> count_all_references(const TableName& table);
  bool sees_whole_schema(const std::string& schema);

  Connection& connection_;
  const Dialect& dialect_;
};

}  // namespace rowlift::mysql
