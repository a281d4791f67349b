#include "connectors/mysql/row_format.h"

#include <bitset>
#include <charconv>
#include <list>

#include "connectors/sql/tab_separated.h"
#include "core/calendar.h"
#include "core/json_numbers.h"

namespace rowlift::mysql {
namespace {

// A separator, and the most that a field takes beyond twice its column's own bytes.
constexpr size_t kFieldOverhead = 32;

char* write_plain(std::string_view text, char* out) {
  std::memcpy(out, text.data(), text.size());
  return out + text.size();
}

char* write_field(const Type& type, const Column& column, size_t row, char* out) {
  char* const limit = out + kFieldOverhead;
  switch (type.kind) {
    case Kind::integer:
      // To a YEAR column, 0 in text means 2000.
      if (type.allows_zero && column.number(row) == 0) return write_plain("0000", out);
      return std::to_chars(out, limit, column.number(row)).ptr;
    case Kind::float32:  // As a double, since the server reads one and then narrows it.
    case Kind::float64: return std::to_chars(out, limit, column.value(row, true).real()).ptr;
    case Kind::date: return write_date(column.number(row), out);
    case Kind::time: return write_time(column.number(row), out);
    case Kind::timestamp:
    case Kind::timestamp_tz: return write_timestamp(column.number(row), false, out);
    case Kind::big_unsigned:
    case Kind::decimal: return write_plain(column.bytes(row), out);
    case Kind::bits: {
      uint64_t number = 0;
      for (const char bit : column.bytes(row)) number = number * 2 + (bit == '1' ? 1 : 0);
      return std::to_chars(out, limit, number).ptr;
    }
    default: return sql::write_escaped(column.bytes(row), out);
  }
}

// The rows outside `begin` and `end` become NULL.
Column respelled(const Column& documents, size_t begin, size_t end) {
  Column column;
  for (size_t row = 0; row < end; ++row) {
    if (row < begin || documents.is_null(row)) {
      column.add_null();
      continue;
    }
    append_respelled(documents.bytes(row), column.buffer());
    column.end_bytes();
  }
  return column;
}

}  // namespace

void encode_rows(const RowSet& rows, const std::vector<ColumnInfo>& columns, bool numbered,
                 size_t begin, size_t end, Buffer& wire, std::vector<size_t>& ends) {
  std::vector<const Column*> values = rows.columns;
  std::list<Column> documents;
  for (size_t at = 0; at < values.size(); ++at) {
    const Type& type = columns[at].type;
    bool is_at_risk = false;
    for (size_t row = begin; type.kind == Kind::json && type.precision && row < end; ++row)
      is_at_risk = is_at_risk || may_be_misread(values[at]->bytes(row));
    if (is_at_risk) values[at] = &documents.emplace_back(respelled(*values[at], begin, end));
  }
  size_t most = (end - begin) * (columns.size() + 1) * kFieldOverhead;
  for (const Column* column : values) most += column->all_bytes().size() * 2;
  char* out = wire.room(most);
  const char* const start = wire.data();
  for (size_t row = begin; row < end; ++row) {
    const ColumnInfo* info = columns.data();
    for (const Column* column : values) {
      out = column->is_null(row) ? write_plain("\\N", out)
                                 : write_field(info->type, *column, row, out);
      *out++ = '\t';
      ++info;
    }
    if (numbered)
      out = std::to_chars(out, out + kFieldOverhead, rows.first_ordinal + static_cast<int64_t>(row))
                .ptr +
            1;
    out[-1] = '\n';
    ends.push_back(static_cast<size_t>(out - start));
  }
  wire.end_at(out);
}

TextRow decode_row(std::string_view row, const std::vector<ColumnInfo>& columns) {
  TextRow values = sql::split_row(row);
  for (size_t at = 0; at < columns.size(); ++at) {
    std::optional<std::string>& value = values[at];
    const Type& type = columns[at].type;
    if (value && type.kind == Kind::binary) value = text_of(Kind::binary, {0, *value});
    if (value && type.kind == Kind::bits) {
      value = std::bitset<64>(std::stoull(*value))
                  .to_string()
                  .substr(static_cast<size_t>(64 - type.max_length));
    }
  }
  return values;
}

}  // namespace rowlift::mysql
