#pragma once

#include <map>
#include <string>
#include <vector>

#include "connectors/mysql/connection.h"
#include "connectors/mysql/dialect.h"
#include "connectors/sql/row_writer.h"

namespace rowlift::mysql {

// Inserts encoded rows with prepared statements of many rows each, which the server parses once.
class MultiRowInsert {
 public:
  // `table` is quoted.
  MultiRowInsert(Connection& connection, const Dialect& dialect, const std::string& table,
                 const std::vector<ColumnInfo>& columns);

  void write(const NextPiece& next_piece);
  bool can_send(size_t row_bytes) const;

 private:
  struct Field {
    size_t offset;
    unsigned long size;
    Flag is_null;
    uint64_t bits = 0;
  };

  void add_row(std::string_view& rows);
  void flush();
  void insert(size_t first_field, size_t rows);

  Connection& connection_;
  std::string head_;
  std::string placeholders_;  // Of one row.
  std::vector<enum_field_types> types_;
  size_t most_rows_;
  size_t most_bytes_;
  std::map<size_t, Statement>
      statements_;  // By rows, which are powers of two so that few are needed.
  Buffer values_;
  std::vector<Field> fields_;
  std::vector<MYSQL_BIND> bindings_;
};

}  // namespace rowlift::mysql
