#include "connectors/mysql/multi_row_insert.h"

#include <bit>
#include <charconv>

#include "connectors/mysql/types.h"
#include "connectors/sql/tab_separated.h"
#include "core/text.h"

namespace rowlift::mysql {
namespace {

constexpr size_t kMostParameters = 16'384;
constexpr size_t kMostRows = 1024;
constexpr size_t kMostBytes = size_t{1} << 20;
constexpr size_t kParameterOverhead = 12;  // Its type, length and NULL bit, on the wire.

}  // namespace

MultiRowInsert::MultiRowInsert(Connection& connection, const Dialect& dialect,
                               const std::string& table, const std::vector<ColumnInfo>& columns)
    : connection_(connection),
      head_("INSERT INTO " + table + " (" + dialect.list(names_of(columns)) + ") VALUES "),
      most_rows_(
          std::bit_floor(std::clamp<size_t>(kMostParameters / columns.size(), 1, kMostRows))),
      most_bytes_(
          std::min(kMostBytes, static_cast<size_t>(connection.server().largest_packet) / 2)) {
  const auto placeholder = [&](const ColumnInfo& column) {
    // MySQL would convert the parameter itself, and its error would name no column.
    const bool converts = column.type.native == kConverted && connection.server().full_featured;
    return converts ? "CONVERT(? USING utf8mb4)" : "?";
  };
  placeholders_ = "(" + join(columns, ",", placeholder) + ")";
  for (const ColumnInfo& column : columns) {
    const Kind kind = column.type.kind;
    types_.push_back(kind == Kind::binary ? MYSQL_TYPE_BLOB
                     : kind == Kind::bits ? MYSQL_TYPE_LONGLONG
                                          : MYSQL_TYPE_STRING);
  }
}

bool MultiRowInsert::can_send(size_t row_bytes) const {
  return static_cast<int64_t>(row_bytes + (types_.size() + 2) * kParameterOverhead) <
         connection_.server().largest_packet;
}

void MultiRowInsert::write(const NextPiece& next_piece) {
  values_.clear();
  fields_.clear();
  while (const std::optional<Piece> piece = next_piece()) {
    for (std::string_view rows = piece->wire; !rows.empty();) add_row(rows);
  }
  flush();
}

void MultiRowInsert::add_row(std::string_view& rows) {
  const size_t pending = values_.size() + fields_.size() * kParameterOverhead;
  if (fields_.size() == most_rows_ * types_.size() || pending + rows.find('\n') > most_bytes_)
    flush();
  const size_t start = values_.size();
  for (size_t at = 0; at < types_.size(); ++at) {
    const std::string_view field = sql::take_field(rows);
    const size_t offset = values_.size();
    if (!sql::is_null_field(field)) sql::append_unescaped(field, values_);
    fields_.push_back(
        {offset, values_.size() - offset, static_cast<Flag>(sql::is_null_field(field))});
    if (types_[at] == MYSQL_TYPE_LONGLONG)
      std::from_chars(field.data(), field.data() + field.size(), fields_.back().bits);
  }
  // The server would hang up on it.
  if (!can_send(values_.size() - start)) {
    throw Refusal(
        "the row is larger than the server's max_allowed_packet; raise that, or turn local_infile "
        "on");
  }
}

void MultiRowInsert::flush() {
  for (size_t first = 0; first < fields_.size();) {
    const size_t rows = std::bit_floor((fields_.size() - first) / types_.size());
    insert(first, rows);
    first += rows * types_.size();
  }
  values_.clear();
  fields_.clear();
}

void MultiRowInsert::insert(size_t first_field, size_t rows) {
  Statement& statement = statements_[rows];
  if (!statement) statement = connection_.prepare(head_ + join(Names(rows, placeholders_), ","));
  bindings_.resize(most_rows_ * types_.size());
  values_.room(1);  // Even empty values need an address.
  MYSQL_BIND* bound = bindings_.data();
  Field* field = &fields_[first_field];
  for (size_t row = 0; row < rows; ++row) {
    for (const enum_field_types type : types_) {
      bound->buffer_type = type;
      bound->is_unsigned = type == MYSQL_TYPE_LONGLONG;
      bound->buffer = type == MYSQL_TYPE_LONGLONG ? static_cast<void*>(&field->bits)
                                                  : values_.data() + field->offset;
      bound->buffer_length = field->size;
      bound->length = &field->size;
      bound->is_null = &field->is_null;
      ++bound;
      ++field;
    }
  }
  if (mysql_stmt_bind_param(statement.get(), bindings_.data()) != 0)
    connection_.fail(statement.get());
  connection_.execute(statement.get());
  connection_.check_warnings();
}

}  // namespace rowlift::mysql
