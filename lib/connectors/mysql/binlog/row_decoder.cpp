#include "connectors/mysql/binlog/row_decoder.h"

#include <bit>

#include "connectors/mysql/binlog/compression.h"
#include "connectors/mysql/binlog/json_text.h"
#include "connectors/mysql/binlog/network_address.h"
#include "connectors/mysql/binlog/packed_values.h"
#include "connectors/mysql/values.h"
#include "core/value_text.h"

namespace rowlift::binlog {
namespace {

Storage storage_of_integer(const std::string& declaration) {
  return declaration.starts_with("tiny")     ? Storage::tiny
         : declaration.starts_with("small")  ? Storage::small
         : declaration.starts_with("medium") ? Storage::medium
         : declaration.starts_with("int")    ? Storage::integer
         : declaration.starts_with("year")   ? Storage::year
                                             : Storage::big;
}

bool is_string(Storage storage) {
  return storage == Storage::varchar || storage == Storage::fixed_string ||
         storage == Storage::blob || storage == Storage::compressed_varchar ||
         storage == Storage::compressed_blob;
}

// The log leaves out the zeros at the end of a value of fixed size.
void append_padded(std::string_view bytes, size_t size, Buffer& out) {
  if (bytes.size() > size) throw Malformed("it has a value that is too long for its column");
  out.append(bytes);
  for (size_t at = bytes.size(); at < size; ++at) out.append('\0');
}

void append_label(uint64_t number, const Names& labels, Buffer& out) {
  if (number > labels.size()) throw Malformed("it has an ENUM value that its column lacks");
  if (number > 0) out.append(labels[number - 1]);
}

void append_members(uint64_t members, const Names& labels, Buffer& out) {
  if (std::cmp_greater(std::bit_width(members), labels.size()))
    throw Malformed("it has a SET member that its column lacks");
  // The server writes no comma after an empty label that comes first.
  for (const size_t start = out.size(); members != 0; members &= members - 1) {
    if (out.size() > start) out.append(',');
    out.append(labels[std::countr_zero(members)]);
  }
}

}  // namespace

bool is_stored_as(const ColumnInfo& column, const StoredColumn& stored) {
  const Type& type = column.type;
  const auto is = [&](Storage storage) { return stored.storage == storage; };
  const bool same_scale = type.scale.value_or(0) == stored.scale;
  switch (type.kind) {
    case Kind::integer:
    case Kind::big_unsigned: return is(storage_of_integer(type.name));
    case Kind::float32: return is(Storage::float32);
    case Kind::float64: return is(Storage::float64);
    case Kind::decimal: return is(Storage::decimal) && same_scale && type.precision == stored.size;
    case Kind::bits: return is(Storage::bit) && type.max_length == stored.size;
    case Kind::date: return is(Storage::date);
    case Kind::time: return is(Storage::time) && same_scale;
    case Kind::timestamp: return is(Storage::datetime) && same_scale;
    case Kind::timestamp_tz: return is(Storage::timestamp) && same_scale;
    case Kind::enumeration: return is(Storage::enumeration);
    case Kind::set: return is(Storage::set);
    case Kind::json: return is(Storage::json) || is_string(stored.storage);
    case Kind::text: return is_string(stored.storage);
    case Kind::binary:
      return is_string(stored.storage) || is(Storage::geometry) || is(Storage::vector);
    default: return is(Storage::fixed_string) && stored.size == (type.name == "inet4" ? 4 : 16);
  }
}

RowDecoder::RowDecoder(const SourceTable& table, const TableSchema& table_schema,
                       const std::vector<StoredColumn>& stored, Transcoders& transcoders)
    : visible_(table.columns.size()) {
  for (const StoredColumn& column : stored) fields_.push_back(layout_of(column));
  for (size_t at = 0; at < visible_; ++at) {
    fields_[at].labels = table_schema.columns[at].labels;
    fields_[at].transcoder = transcoders.find(table_schema.columns[at].charset());
    fields_[at].reading = reading_of(table.columns[at].type, fields_[at]);
  }
}

RowDecoder::Field RowDecoder::layout_of(const StoredColumn& stored) {
  const bool compressed =
      stored.storage == Storage::compressed_blob || stored.storage == Storage::compressed_varchar;
  const auto fixed = [&](size_t size) { return Field{stored, false, size}; };
  const auto counted = [&](size_t size) { return Field{stored, true, size, compressed}; };
  switch (stored.storage) {
    case Storage::tiny:
    case Storage::year: return fixed(1);
    case Storage::small: return fixed(2);
    case Storage::medium:
    case Storage::date: return fixed(3);
    case Storage::integer:
    case Storage::float32: return fixed(4);
    case Storage::big:
    case Storage::float64: return fixed(8);
    case Storage::time: return fixed(3 + fraction_size(stored.scale));
    case Storage::timestamp: return fixed(4 + fraction_size(stored.scale));
    case Storage::datetime: return fixed(5 + fraction_size(stored.scale));
    case Storage::decimal: return fixed(decimal_size(static_cast<int>(stored.size), stored.scale));
    case Storage::bit: return fixed((stored.size + 7) / 8);
    case Storage::enumeration:
    case Storage::set: return fixed(stored.size);
    case Storage::varchar:
    case Storage::compressed_varchar:
    case Storage::fixed_string: return counted(stored.size > 255 ? 2 : 1);
    default: return counted(stored.size);
  }
}

RowDecoder::Reading RowDecoder::reading_of(const Type& type, const Field& field) {
  if (field.stored.storage == Storage::year) return Reading::year;
  if (field.stored.storage == Storage::json) return Reading::json;
  switch (type.kind) {
    case Kind::integer:
      return type.allows_negative ? Reading::signed_integer : Reading::unsigned_integer;
    case Kind::big_unsigned: return Reading::big_unsigned;
    case Kind::float32: return Reading::float32;
    case Kind::float64: return Reading::float64;
    case Kind::decimal: return Reading::decimal;
    case Kind::bits: return Reading::bits;
    case Kind::date: return Reading::date;
    case Kind::time: return Reading::time;
    case Kind::timestamp: return Reading::datetime;
    case Kind::timestamp_tz: return Reading::timestamp;
    case Kind::enumeration: return Reading::enumeration;
    case Kind::set: return Reading::set;
    case Kind::uuid: return Reading::uuid;
    case Kind::other: return type.name == "inet4" ? Reading::inet4 : Reading::inet6;
    case Kind::binary: return type.fixed_length ? Reading::padded : Reading::bytes;
    default: return field.transcoder != nullptr ? Reading::transcoded : Reading::bytes;
  }
}

void RowDecoder::split(ByteReader& images, Image& image) const {
  const std::string_view nulls = images.bytes((fields_.size() + 7) / 8);
  image.resize(fields_.size());
  for (size_t at = 0; at < fields_.size(); ++at) {
    const Field& field = fields_[at];
    if (bit_is_set(nulls, at)) {
      image[at].reset();
    } else {
      image[at] = images.bytes(field.counted ? images.little(field.size) : field.size);
    }
  }
}

void RowDecoder::append(const Image& image, Batch& batch) {
  for (size_t at = 0; at < visible_; ++at) {
    if (image[at]) {
      append_value(fields_[at], *image[at], batch.columns[at]);
      batch.bytes_read += image[at]->size();
    } else {
      batch.columns[at].add_null();
    }
  }
  batch.bytes_read += visible_;
  ++batch.rows;
}

void RowDecoder::append_value(const Field& field, std::string_view bytes, Column& column) {
  if (field.compressed) bytes = inflate_value(bytes, scratch_);
  ByteReader in(bytes);
  Buffer& out = column.buffer();
  const int scale = field.stored.scale;
  const auto whole = [&] {
    scratch_.clear();
    append_padded(bytes, field.stored.size, scratch_);
    return scratch_.view();
  };
  switch (field.reading) {
    case Reading::signed_integer: return column.add_number(in.little_signed(field.size));
    case Reading::unsigned_integer:
      return column.add_number(static_cast<int64_t>(in.little(field.size)));
    case Reading::big_unsigned: return mysql::add_big_unsigned(in.little(8), column);
    case Reading::year: return column.add_number(bytes[0] == 0 ? 0 : 1900 + in.byte());
    case Reading::float32:
      return column.add_number(
          Value::of_real(std::bit_cast<float>(static_cast<uint32_t>(in.little(4)))).number);
    case Reading::float64: return column.add_number(in.little_signed(8));
    case Reading::bits: return mysql::add_bits(bytes, field.stored.size, column);
    case Reading::date: return column.add_number(read_date(in));
    case Reading::time: return column.add_number(read_time(in, scale));
    case Reading::datetime: return column.add_number(read_datetime(in, scale));
    case Reading::timestamp: return column.add_number(read_timestamp(in, scale));
    case Reading::decimal:
      append_packed_decimal(in, static_cast<int>(field.stored.size), scale, out);
      break;
    case Reading::enumeration: append_label(in.little(field.size), field.labels, out); break;
    case Reading::set: append_members(in.little(field.size), field.labels, out); break;
    case Reading::json: append_json_text(bytes, out); break;
    case Reading::bytes: out.append(bytes); break;
    case Reading::transcoded: field.transcoder->append(bytes, out); break;
    case Reading::padded: append_padded(bytes, field.stored.size, out); break;
    case Reading::uuid: append_uuid(whole(), out); break;
    case Reading::inet4: append_inet4(whole(), out); break;
    case Reading::inet6: append_inet6(whole(), out); break;
  }
  column.end_bytes();
}

}  // namespace rowlift::binlog
