#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/batch.h"

namespace rowlift::iceberg {

using Properties = std::map<std::string, std::string>;

enum class Primitive : uint8_t {
  boolean,
  int32,
  int64,
  float32,
  float64,
  date,
  time,
  timestamp,
  timestamp_tz,
  decimal,
  string,
  uuid,
  fixed,
  binary,
  unsupported,
};

struct FieldType {
  Primitive primitive = Primitive::unsupported;
  std::string name;  // As a schema spells it.
  int precision = 0;
  int scale = 0;
  int length = 0;  // In bytes, of a decimal, a uuid or a fixed.

  bool is_real() const {
    return primitive == Primitive::float32 || primitive == Primitive::float64;
  }
  // Whether a Block holds it as a number, and not as bytes.
  bool is_number() const {
    return primitive < Primitive::decimal || (primitive == Primitive::decimal && precision <= 18);
  }
};

// A top-level column of a table.
struct Field {
  int id = 0;
  std::string name;
  FieldType type;
  bool required = false;
};

// Each column's dictionary must be fetched into the processor's cache once for each Block.
inline constexpr size_t kBlockBytes = size_t{4} << 20;

// Rows as Iceberg stores them. Dates and times count from 1970, a decimal is its unscaled value
// (past 18 digits, as big-endian bytes), and a uuid is 16 bytes.
struct Block {
  static constexpr size_t kCellBytes = 9;

  std::vector<Column> columns;
  size_t rows = 0;

  size_t bytes() const {
    size_t total = 0;
    for (const Column& column : columns) total += column.all_bytes().size() + kCellBytes * rows;
    return total;
  }
  void reset(size_t column_count) {
    columns.resize(column_count);
    for (Column& column : columns) column.clear(2 * kBlockBytes);
    rows = 0;
  }
};

}  // namespace rowlift::iceberg
