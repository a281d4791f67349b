#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/util/compression.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>
#include <parquet/statistics.h>

#include <cmath>

#include "core/error.h"
#include "library.h"

namespace rowlift::iceberg {
namespace {

// A column with more distinct values than fit here gains little from a dictionary, and hashing
// them is the dearest part of writing it.
constexpr int64_t kDictionaryBytes = int64_t{128} << 10;
// A page is copied twice on its way to the compressor, and one of this size stays in the cache.
constexpr int64_t kPageBytes = int64_t{256} << 10;

parquet::schema::NodePtr node_of(const Field& field) {
  using Logical = parquet::LogicalType;
  using Physical = parquet::Type;
  const FieldType& type = field.type;
  const auto node = [&](Physical::type physical, std::shared_ptr<const Logical> logical) {
    return parquet::schema::PrimitiveNode::Make(
        field.name, field.required ? parquet::Repetition::REQUIRED : parquet::Repetition::OPTIONAL,
        std::move(logical), physical, physical == Physical::FIXED_LEN_BYTE_ARRAY ? type.length : -1,
        field.id);
  };
  switch (type.primitive) {
    case Primitive::boolean: return node(Physical::BOOLEAN, Logical::None());
    case Primitive::int32: return node(Physical::INT32, Logical::None());
    case Primitive::int64: return node(Physical::INT64, Logical::None());
    case Primitive::float32: return node(Physical::FLOAT, Logical::None());
    case Primitive::float64: return node(Physical::DOUBLE, Logical::None());
    case Primitive::date: return node(Physical::INT32, Logical::Date());
    case Primitive::time:
      return node(Physical::INT64, Logical::Time(false, Logical::TimeUnit::MICROS));
    case Primitive::timestamp:
    case Primitive::timestamp_tz:
      return node(Physical::INT64, Logical::Timestamp(type.primitive == Primitive::timestamp_tz,
                                                      Logical::TimeUnit::MICROS));
    case Primitive::decimal:
      return node(type.precision <= 9 ? Physical::INT32
                  : type.is_number()  ? Physical::INT64
                                      : Physical::FIXED_LEN_BYTE_ARRAY,
                  Logical::Decimal(type.precision, type.scale));
    case Primitive::string: return node(Physical::BYTE_ARRAY, Logical::String());
    case Primitive::uuid: return node(Physical::FIXED_LEN_BYTE_ARRAY, Logical::UUID());
    case Primitive::fixed: return node(Physical::FIXED_LEN_BYTE_ARRAY, Logical::None());
    default: return node(Physical::BYTE_ARRAY, Logical::None());
  }
}

std::shared_ptr<parquet::schema::GroupNode> schema_of(const std::vector<Field>& fields) {
  parquet::schema::NodeVector nodes;
  for (const Field& field : fields) nodes.push_back(node_of(field));
  return std::static_pointer_cast<parquet::schema::GroupNode>(
      parquet::schema::GroupNode::Make("table", parquet::Repetition::REQUIRED, nodes));
}

std::shared_ptr<parquet::WriterProperties> properties_of(const ParquetOptions& options) {
  return parquet::WriterProperties::Builder()
      .compression(checked(arrow::util::Codec::GetCompressionType(options.codec), options.codec))
      // Spark's vectorized reader takes only the encodings of the first version.
      ->data_page_version(parquet::ParquetDataPageVersion::V1)
      ->encoding(parquet::Encoding::PLAIN)
      ->dictionary_pagesize_limit(kDictionaryBytes)
      // Arrow's own allocator clears huge pages that a growing buffer never fills.
      ->memory_pool(arrow::system_memory_pool())
      ->data_pagesize(kPageBytes)
      ->enable_page_checksum()
      ->set_size_statistics_level(parquet::SizeStatisticsLevel::None)
      ->build();
}

ColumnSummary summarise(const parquet::FileMetaData& file, int column) {
  ColumnSummary summary;
  bool covered = true;
  for (int group = 0; group < file.num_row_groups(); ++group) {
    const auto chunk = file.RowGroup(group)->ColumnChunk(column);
    summary.bytes += chunk->total_compressed_size();
    const auto statistics = chunk->statistics();
    if (statistics && statistics->HasMinMax()) {
      summary.ranges.emplace_back(statistics->EncodeMin(), statistics->EncodeMax());
    } else if (!statistics || statistics->null_count() != chunk->num_values()) {
      covered = false;
    }
  }
  if (!covered) summary.ranges.clear();
  return summary;
}

class ArrowParquetWriter final : public ParquetWriter {
 public:
  ArrowParquetWriter(std::shared_ptr<arrow::io::OutputStream> stream, std::string location,
                     const std::vector<Field>& fields, const ParquetOptions& options)
      : stream_(std::move(stream)),
        location_(std::move(location)),
        row_group_bytes_(options.row_group_bytes),
        nulls_(fields.size()),
        nans_(fields.size()) {
    translating(location_, [&] {
      file_ = parquet::ParquetFileWriter::Open(stream_, schema_of(fields), properties_of(options));
    });
  }

  ~ArrowParquetWriter() override {
    if (stream_->closed()) return;
    static_cast<void>(stream_->Flush().ok());  // A part that arrived later would stay behind.
    static_cast<void>(stream_->Abort().ok());
  }

  void write(const Block& block) override {
    translating(location_, [&] {
      if (group_ == nullptr) group_ = file_->AppendBufferedRowGroup();
      for (size_t at = 0; at < nulls_.size(); ++at) write_column(at, block.columns[at]);
      if (buffered_bytes() < row_group_bytes_) return;
      // The last group's parts must have left, or they would pile up behind a slow link.
      check(stream_->Flush(), location_);
      std::exchange(group_, nullptr)->Close();
      written_bytes_ = checked(stream_->Tell(), location_);
    });
  }

  int64_t bytes() const override { return written_bytes_ + buffered_bytes(); }

  ParquetSummary close() override {
    translating(location_, [&] { file_->Close(); });
    ParquetSummary summary{.bytes = checked(stream_->Tell(), location_)};
    close_durably(*stream_, location_);
    const std::shared_ptr<parquet::FileMetaData> file = file_->metadata();
    summary.rows = file->num_rows();
    for (int group = 0; group < file->num_row_groups(); ++group) {
      summary.split_offsets.push_back(file->RowGroup(group)->file_offset());
    }
    for (size_t at = 0; at < nulls_.size(); ++at) {
      ColumnSummary& column = summary.columns.emplace_back(summarise(*file, static_cast<int>(at)));
      column.nulls = nulls_[at];
      column.nans = nans_[at];
    }
    return summary;
  }

 private:
  int64_t buffered_bytes() const {
    if (group_ == nullptr) return 0;
    return group_->total_compressed_bytes() + group_->total_compressed_bytes_written();
  }

  template <typename Physical, typename Read>
  void put(size_t at, const Column& column, Read read) {
    using Item = typename Physical::c_type;
    const size_t rows = column.size();
    auto* writer =
        static_cast<parquet::TypedColumnWriter<Physical>*>(group_->column(static_cast<int>(at)));
    levels_.assign(rows, 1);
    const auto items = std::make_unique_for_overwrite<Item[]>(rows);
    size_t count = 0;
    if (!column.has_nulls()) {
      for (; count < rows; ++count) items[count] = static_cast<Item>(read(count));
    } else {
      for (size_t row = 0; row < rows; ++row) {
        if (column.is_null(row)) {
          levels_[row] = 0;
        } else {
          items[count++] = static_cast<Item>(read(row));
        }
      }
    }
    nulls_[at] += static_cast<int64_t>(rows - count);
    writer->WriteBatch(static_cast<int64_t>(rows), levels_.data(), nullptr, items.get());
  }

  void write_column(size_t at, const Column& column) {
    const auto number = [&](size_t row) { return column.number(row); };
    const auto real = [&](size_t row) {
      const auto value = std::bit_cast<double>(column.number(row));
      nans_[at] += std::isnan(value) ? 1 : 0;
      return value;
    };
    const auto fixed = [&](size_t row) {
      return parquet::FixedLenByteArray(reinterpret_cast<const uint8_t*>(column.bytes(row).data()));
    };
    const auto bytes = [&](size_t row) {
      const std::string_view value = column.bytes(row);
      return parquet::ByteArray(value.empty() ? "" : value);  // Statistics skip a null pointer.
    };
    switch (file_->descr(static_cast<int>(at))->physical_type()) {
      case parquet::Type::BOOLEAN: return put<parquet::BooleanType>(at, column, number);
      case parquet::Type::INT32: return put<parquet::Int32Type>(at, column, number);
      case parquet::Type::INT64: return put<parquet::Int64Type>(at, column, number);
      case parquet::Type::FLOAT: return put<parquet::FloatType>(at, column, real);
      case parquet::Type::DOUBLE: return put<parquet::DoubleType>(at, column, real);
      case parquet::Type::FIXED_LEN_BYTE_ARRAY: return put<parquet::FLBAType>(at, column, fixed);
      default: return put<parquet::ByteArrayType>(at, column, bytes);
    }
  }

  std::shared_ptr<arrow::io::OutputStream> stream_;
  std::string location_;
  int64_t row_group_bytes_;
  std::unique_ptr<parquet::ParquetFileWriter> file_;
  parquet::RowGroupWriter* group_ = nullptr;
  int64_t written_bytes_ = 0;
  std::vector<int64_t> nulls_;
  std::vector<int64_t> nans_;
  std::vector<int16_t> levels_;
};

}  // namespace

std::unique_ptr<ParquetWriter> make_parquet_writer(std::shared_ptr<arrow::io::OutputStream> stream,
                                                   const std::string& location,
                                                   const std::vector<Field>& fields,
                                                   const ParquetOptions& options) {
  return std::make_unique<ArrowParquetWriter>(std::move(stream), location, fields, options);
}

}  // namespace rowlift::iceberg
