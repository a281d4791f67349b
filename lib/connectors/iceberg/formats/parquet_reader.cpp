#include <arrow/io/interfaces.h>
#include <parquet/column_reader.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include <array>

#include "library.h"

namespace rowlift::iceberg {
namespace {

// A decimal may be stored as a number or as bytes, depending on its writer and on its precision at
// the time.
void add_stored_number(int64_t number, const FieldType& type, Column& column) {
  if (type.is_number()) return column.add_number(number);
  for (int byte = type.length - 1; byte >= 0; --byte)
    column.buffer().append(static_cast<char>(number >> std::min(8 * byte, 63)));
  column.end_bytes();
}

void add_stored_bytes(std::string_view bytes, const FieldType& type, Column& column) {
  if (type.primitive != Primitive::decimal || bytes.empty()) return column.add_bytes(bytes);
  const bool negative = (bytes.front() & 0x80) != 0;
  if (type.is_number()) {
    int64_t number = negative ? -1 : 0;
    for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
    return column.add_number(number);
  }
  for (auto size = std::ssize(bytes); size < type.length; ++size)
    column.buffer().append(negative ? '\xFF' : '\0');
  column.add_bytes(bytes);
}

// Reads the values of one column chunk in turn.
class ChunkCursor {
 public:
  ChunkCursor(std::shared_ptr<parquet::ColumnReader> reader, const FieldType& type)
      : reader_(std::move(reader)), type_(type) {}

  // Skips `skipped` values, and appends the next `count` to `column`.
  void read(size_t skipped, size_t count, Column& column) {
    const auto bytes = [&](const uint8_t* start, size_t size) {
      add_stored_bytes({reinterpret_cast<const char*>(start), size}, type_, column);
    };
    const auto number = [&](int64_t item) { add_stored_number(item, type_, column); };
    const auto real = [&](double item) { column.add_number(Value::of_real(item).number); };
    const auto text = [&](parquet::ByteArray item) { bytes(item.ptr, item.len); };
    const auto fixed = [&](parquet::FixedLenByteArray item) {
      bytes(item.ptr, static_cast<size_t>(reader_->descr()->type_length()));
    };
    const Span span{static_cast<int64_t>(skipped), static_cast<int64_t>(count)};
    switch (reader_->type()) {
      case parquet::Type::BOOLEAN: return take<parquet::BooleanType>(span, column, number);
      case parquet::Type::INT32: return take<parquet::Int32Type>(span, column, number);
      case parquet::Type::INT64: return take<parquet::Int64Type>(span, column, number);
      case parquet::Type::FLOAT: return take<parquet::FloatType>(span, column, real);
      case parquet::Type::DOUBLE: return take<parquet::DoubleType>(span, column, real);
      case parquet::Type::BYTE_ARRAY: return take<parquet::ByteArrayType>(span, column, text);
      case parquet::Type::FIXED_LEN_BYTE_ARRAY: return take<parquet::FLBAType>(span, column, fixed);
      default: throw parquet::ParquetException("a column has a type that Iceberg does not use");
    }
  }

 private:
  struct Span {
    int64_t skipped;
    int64_t count;
  };

  template <typename Physical, typename Add>
  void take(Span span, Column& column, Add add) {
    constexpr int64_t kStep = 1024;
    auto& reader = static_cast<parquet::TypedColumnReader<Physical>&>(*reader_);
    const bool is_optional = reader.descr()->max_definition_level() > 0;
    std::array<int16_t, kStep> levels{};
    std::array<typename Physical::c_type, kStep> items{};
    if (span.skipped > 0) reader.Skip(span.skipped);
    while (span.count > 0) {
      int64_t present = 0;
      const int64_t rows = reader.ReadBatch(std::min(span.count, kStep), levels.data(), nullptr,
                                            items.data(), &present);
      if (rows == 0) throw parquet::ParquetException("a column ends before its row group");
      for (size_t row = 0, item = 0; row < static_cast<size_t>(rows); ++row) {
        if (is_optional && levels[row] == 0) {
          column.add_null();
        } else {
          add(items[item++]);
        }
      }
      span.count -= rows;
    }
  }

  std::shared_ptr<parquet::ColumnReader> reader_;
  const FieldType& type_;
};

class ArrowParquetReader final : public ParquetReader {
 public:
  ArrowParquetReader(std::shared_ptr<arrow::io::RandomAccessFile> file, std::string location)
      : location_(std::move(location)) {
    translating(location_, [&] { file_ = parquet::ParquetFileReader::Open(std::move(file)); });
  }

  int row_groups() const override { return file_->metadata()->num_row_groups(); }

  Column read(int group, const Field& field) override {
    const auto rows = static_cast<size_t>(file_->metadata()->RowGroup(group)->num_rows());
    return with_cursor(group, field, rows,
                       [&](ChunkCursor& cursor, Column& column) { cursor.read(0, rows, column); });
  }

  Column read(int group, const Field& field, std::span<const size_t> rows) override {
    return with_cursor(group, field, rows.size(), [&](ChunkCursor& cursor, Column& column) {
      size_t next = 0;
      for (const size_t row : rows) cursor.read(row - std::exchange(next, row + 1), 1, column);
    });
  }

 private:
  // Negative if the file lacks it. Only a file that was imported has columns with no id.
  int column_of(const Field& field) const {
    const parquet::SchemaDescriptor& schema = *file_->metadata()->schema();
    for (int at = 0; at < schema.num_columns(); ++at) {
      const int id = schema.Column(at)->schema_node()->field_id();
      if (id < 0 ? schema.Column(at)->path()->ToDotString() == field.name : id == field.id)
        return at;
    }
    return -1;
  }

  template <typename Read>
  Column with_cursor(int group, const Field& field, size_t rows, Read read_values) {
    Column column;
    const int at = column_of(field);
    while (at < 0 && column.size() < rows) column.add_null();
    if (column.size() == rows) return column;
    translating(location_, [&] {
      ChunkCursor cursor(file_->RowGroup(group)->Column(at), field.type);
      read_values(cursor, column);
    });
    return column;
  }

  std::string location_;
  std::unique_ptr<parquet::ParquetFileReader> file_;
};

}  // namespace

std::unique_ptr<ParquetReader> make_parquet_reader(
    std::shared_ptr<arrow::io::RandomAccessFile> file, const std::string& location) {
  return std::make_unique<ArrowParquetReader>(std::move(file), location);
}

}  // namespace rowlift::iceberg
