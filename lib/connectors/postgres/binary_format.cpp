#include "connectors/postgres/binary_format.h"

#include <limits>

#include "connectors/postgres/big_endian.h"
#include "connectors/postgres/numeric_format.h"
#include "connectors/postgres/types.h"
#include "core/calendar.h"
#include "core/error.h"
#include "core/value_text.h"

namespace rowlift::postgres {
namespace {

constexpr int32_t kLastDate = std::numeric_limits<int32_t>::max();  // Infinity.
constexpr int32_t kFirstDate = std::numeric_limits<int32_t>::min();
constexpr char kJsonbVersion = 1;
// A length, and the most that a field takes beyond its column's own bytes.
constexpr size_t kFieldOverhead = 16;

[[noreturn]] void refuse_row() {
  throw Error(ErrorCode::query_failed, "source: the server sent a malformed COPY row",
              "Check that the URI's scheme matches the server.");
}

template <typename Integer>
Integer whole_field(std::string_view field) {
  if (field.size() != sizeof(Integer)) refuse_row();
  return get<Integer>(field.data());
}

void decode_field(Codec codec, std::string_view field, Column& column) {
  switch (codec) {
    case Codec::skip: return;
    case Codec::boolean: return column.add_number(field == "\1" ? 1 : 0);
    case Codec::int2: return column.add_number(whole_field<int16_t>(field));
    case Codec::int4: return column.add_number(whole_field<int32_t>(field));
    case Codec::int8:
    case Codec::float8: return column.add_number(whole_field<int64_t>(field));
    case Codec::float4:
      return column.add_number(
          Value::of_real(std::bit_cast<float>(whole_field<int32_t>(field))).number);
    case Codec::date: {
      const auto days = whole_field<int32_t>(field);
      return column.add_number(days == kLastDate    ? kInfinity
                               : days == kFirstDate ? kMinusInfinity
                                                    : days);
    }
    case Codec::numeric:
      if (!decode_numeric(field, column.buffer())) refuse_row();
      return column.end_bytes();
    case Codec::uuid:
      if (field.size() != 16) refuse_row();
      append_uuid(field, column.buffer());
      return column.end_bytes();
    case Codec::jsonb:
      if (!field.starts_with(kJsonbVersion)) refuse_row();
      return column.add_bytes(field.substr(1));
    case Codec::padded: return column.add_bytes(field.substr(0, field.find_last_not_of(' ') + 1));
    case Codec::bytes: return column.add_bytes(field);
  }
}

char* put_bytes(char* out, std::string_view bytes) {
  if (!bytes.empty()) std::memcpy(out, bytes.data(), bytes.size());
  return out + bytes.size();
}

char* put_uuid(char* out, std::string_view text) {
  const auto digit = [](char hex) { return hex <= '9' ? hex - '0' : hex - 'a' + 10; };
  for (size_t at = 0; at < text.size(); at += 2) {
    if (text[at] == '-') ++at;
    *out++ = static_cast<char>(digit(text[at]) << 4 | digit(text[at + 1]));
  }
  return out;
}

char* encode_field(Codec codec, const Column& column, size_t row, char* out) {
  switch (codec) {
    case Codec::boolean: *out = static_cast<char>(column.number(row)); return out + 1;
    case Codec::int2: return put<int16_t>(out, column.number(row));
    case Codec::int4: return put<int32_t>(out, column.number(row));
    case Codec::int8:
    case Codec::float8: return put<int64_t>(out, column.number(row));
    case Codec::float4:
      return put<int32_t>(
          out, std::bit_cast<int32_t>(static_cast<float>(column.value(row, true).real())));
    case Codec::date:
      return put<int32_t>(out, std::clamp<int64_t>(column.number(row), kFirstDate, kLastDate));
    case Codec::numeric: return encode_numeric(column.bytes(row), out);
    case Codec::uuid: return put_uuid(out, column.bytes(row));
    case Codec::jsonb: *out = kJsonbVersion; return put_bytes(out + 1, column.bytes(row));
    default: return put_bytes(out, column.bytes(row));
  }
}

}  // namespace

std::optional<Codec> codec_of(const Type& type) {
  switch (type.native) {
    case kBool: return Codec::boolean;
    case kInt2: return Codec::int2;
    case kInt4: return Codec::int4;
    case kInt8:
    case kTime:
    case kTimestamp:
    case kTimestampTz: return Codec::int8;
    case kFloat4: return Codec::float4;
    case kFloat8: return Codec::float8;
    case kNumeric: return Codec::numeric;
    case kDate: return Codec::date;
    case kUuid: return Codec::uuid;
    case kJsonb: return Codec::jsonb;
    case kChar: return Codec::padded;
    case kText:
    case kVarchar:
    case kName:
    case kJson:
    case kBytea:
    case kAnyEnum: return Codec::bytes;
    default: return {};
  }
}

void decode_row(std::string_view row, const std::vector<Codec>& codecs,
                std::vector<Column>& columns) {
  if (row.size() < 2 || get<int16_t>(row.data()) < std::ssize(codecs)) refuse_row();
  const char* in = row.data() + 2;
  const char* const end = row.data() + row.size();
  Column* column = columns.data();
  for (const Codec codec : codecs) {
    if (end - in < 4) refuse_row();
    const auto size = get<int32_t>(in);
    in += 4;
    if (size > end - in) refuse_row();
    if (size >= 0) {
      decode_field(codec, {in, static_cast<size_t>(size)}, *column);
      in += size;
    } else if (codec != Codec::skip) {
      column->add_null();
    }
    ++column;
  }
}

void encode_rows(const RowSet& rows, const std::vector<Codec>& codecs, bool numbered, size_t begin,
                 size_t end, Buffer& wire, std::vector<size_t>& ends) {
  size_t most = (end - begin) * (rows.columns.size() + 1) * kFieldOverhead;
  for (const Column* column : rows.columns) most += column->all_bytes().size();
  if (rows.wire != nullptr) most += rows.wire->all_bytes().size();
  char* out = wire.room(most);
  const char* const start = wire.data();
  for (size_t row = begin; row < end; ++row) {
    out = put<int16_t>(out, std::ssize(codecs) + (numbered ? 1 : 0));
    if (rows.wire != nullptr) out = put_bytes(out, rows.wire->bytes(row).substr(2));
    const Codec* codec = codecs.data();
    for (const Column* column : rows.columns) {
      char* const field = out + 4;
      char* const field_end =
          column->is_null(row) ? field : encode_field(*codec, *column, row, field);
      put<int32_t>(out, column->is_null(row) ? -1 : field_end - field);
      out = field_end;
      ++codec;
    }
    if (numbered)
      out = put<int64_t>(put<int32_t>(out, 8), rows.first_ordinal + static_cast<int64_t>(row));
    ends.push_back(static_cast<size_t>(out - start));
  }
  wire.end_at(out);
}

}  // namespace rowlift::postgres
