#pragma once

#include <optional>
#include <vector>

#include "connectors/mysql/binlog/byte_reader.h"
#include "connectors/mysql/binlog/events.h"
#include "connectors/mysql/binlog/table_schema.h"
#include "connectors/mysql/binlog/transcoder.h"

namespace rowlift::binlog {

// The stored bytes of each value of a row, or nothing for NULL.
using Image = std::vector<std::optional<std::string_view>>;

// Whether a row image that stores `stored` can hold a value of `column`.
bool is_stored_as(const ColumnInfo& column, const StoredColumn& stored);

// Turns one table's row images into the values that a SELECT would have given. Throws Malformed.
class RowDecoder {
 public:
  // `stored` agrees with the table, and may go on with columns that the server hides.
  RowDecoder(const SourceTable& table, const TableSchema& table_schema,
             const std::vector<StoredColumn>& stored, Transcoders& transcoders);

  size_t stored_columns() const { return fields_.size(); }

  void split(ByteReader& images, Image& image) const;
  void append(const Image& image, Batch& batch);

 private:
  enum class Reading : uint8_t {
    signed_integer,
    unsigned_integer,
    big_unsigned,
    year,
    float32,
    float64,
    decimal,
    bits,
    date,
    time,
    datetime,
    timestamp,
    enumeration,
    set,
    json,
    bytes,
    transcoded,
    padded,
    uuid,
    inet4,
    inet6,
  };

  struct Field {
    StoredColumn stored;
    bool counted = false;  // Its value starts with its own size.
    size_t size = 0;       // Of the value, or of that count.
    bool compressed = false;
    Reading reading = Reading::bytes;
    Names labels;
    Transcoder* transcoder = nullptr;
  };

  static Field layout_of(const StoredColumn& stored);
  static Reading reading_of(const Type& type, const Field& field);
  void append_value(const Field& field, std::string_view bytes, Column& column);

  std::vector<Field> fields_;
  size_t visible_;
  Buffer scratch_;
};

}  // namespace rowlift::binlog
