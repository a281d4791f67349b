#pragma once

#include <string>
#include <vector>

#include "engine/table.h"
#include "postgres/connection.h"
#include "postgres/dialect.h"
#include "postgres/types.h"

namespace rowlift::postgres {

// Reads table definitions. It locks no table, so it never waits for a load in progress.
class Catalog {
 public:
  Catalog(Connection& connection, const Dialect& dialect)
      : connection_(connection), dialect_(dialect), types_(connection) {}

  TableInfo describe(const TableName& name);
  void find_references(TableInfo& table);
  TableList list_tables(const std::string& schema);
  std::vector<TableLink> find_links(const std::vector<TableName>& tables);
  TypeCatalog& types() { return types_; }

  // Expressions: a table's oid or NULL, and what identifies this database.
  std::string oid_of(const TableName& name) const;
  std::string database_id_expression() const;

  // A query of a table's indexes, and its rows read with the table's column names by number.
  std::string indexes_query(const TableName& name) const;
  static std::vector<Index> indexes(const sql::Rows& rows,
                                    const std::map<int64_t, std::string>& names);

  const std::string& database_id() const { return database_id_; }

 private:
  std::string with_partitions(const TableName& name) const;
  void add_column(const TextRow& row, TableInfo& table);
  void find_triggers(TableInfo& table);

  Connection& connection_;
  const Dialect& dialect_;
  TypeCatalog types_;
  std::string database_id_;
};

}  // namespace rowlift::postgres
