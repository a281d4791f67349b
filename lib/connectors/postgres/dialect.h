#pragma once

#include "connectors/postgres/connection.h"
#include "connectors/sql/dialect.h"

namespace rowlift::postgres {

class Dialect final : public sql::Dialect {
 public:
  explicit Dialect(const Flavor& flavor);

  std::string name(std::string_view identifier) const override;
  std::string string(std::string_view text) const override;
  std::string literal(const Type& type, std::string_view text) const override;

  std::string as_text(const Type& type, const std::string& value) const override;
  std::string differs(const Type& type, const std::string& left,
                      const std::string& right) const override;
  std::string fingerprint(const Type& type, const std::string& value) const override;
  std::string record_hash(const std::vector<sql::Operand>& operands) const override;
  std::string row_hash(const std::vector<sql::Operand>& operands) const override;

  std::string hex_number(const std::string& digits) const override;

  ColumnInfo derive_column(const std::string& name, const Type& from, ColumnUse use) const override;
  std::string retype(const ColumnInfo& column) const override;
  std::string table_options(const TableInfo& info) const override;

  std::string temporary_name(const TableName& beside, const std::string& name) const override;
  std::string create_temporary(const std::string& table, const std::vector<ColumnInfo>& columns,
                               const Names& lookup) const override;
  std::string drop_temporary(const std::string& table) const override;
  std::string analyze(const std::string& table, const Names& columns,
                      bool table_has_index) const override;
  std::string index_ordinals(const std::string& table) const override;
  sql::OrderedQuery expose_order(const std::string& query, const Names& columns,
                                 const std::string& alias, bool sorts_again) const override;
  std::string fill(const std::string& table, const Names& columns, const std::string& select,
                   const Names& selected, int64_t last_ordinal) const override;

  std::string joined(const sql::Join& join) const override;
  std::string update(const sql::Join& on, const std::vector<sql::Assignment>& assignments,
                     const std::string& where) const override;
  std::string delete_from(const std::string& table) const override;
  std::string delete_joined(const sql::Join& join, const std::string& where) const override;

 private:
  Flavor flavor_;
};

}  // namespace rowlift::postgres
