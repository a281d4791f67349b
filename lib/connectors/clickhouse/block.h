#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connector/destination.h"
#include "core/buffer.h"

namespace rowlift::clickhouse {

// The two columns by which a ReplacingMergeTree tells a key's last row, and whether it is gone.
struct VersionColumns {
  std::string sequence;
  std::string deleted;
};

// Rows gathered as one block of the Native format. The server stores a block whole or not at all,
// and refuses one that is cut short, which it cannot tell of a format of rows.
class Block {
 public:
  Block(const std::vector<ColumnInfo>& columns, std::optional<VersionColumns> version);

  // Takes the rows from `begin` up to `end`. A NULL in a column that is not nullable becomes zero.
  void append(const RowSet& rows, size_t begin, size_t end);
  // Of a nullable column, which is NULL in the rows so far.
  void add_column(const ColumnInfo& column);
  void clear();
  // As clear(), but it keeps its memory for the next rows.
  void reuse();

  size_t rows() const { return rows_; }
  size_t bytes() const { return bytes_; }
  Names column_names() const;
  // The encoded block. Valid until the next call of anything that is not const.
  std::vector<std::string_view> pieces();

 private:
  struct Field {
    explicit Field(ColumnInfo info);
    void append(const Column& source, size_t begin, size_t end);

    ColumnInfo column;
    Buffer heading;
    Buffer nulls;
    Buffer values;
  };

  void empty(void (*empty_buffer)(Buffer&));

  std::vector<Field> fields_;
  std::vector<Field> version_;  // None, or the sequence and the deletion flag.
  Buffer heading_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
};

}  // namespace rowlift::clickhouse
