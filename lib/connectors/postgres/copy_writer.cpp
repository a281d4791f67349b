#include "connectors/postgres/copy_writer.h"

#include <poll.h>

#include "connectors/sql/tab_separated.h"
#include "core/text.h"

namespace rowlift::postgres {

CopyWriter::CopyWriter(Connection& connection, const Dialect& dialect, Target target,
                       std::function<bool()> may_freeze)
    : connection_(connection),
      target_(std::move(target)),
      column_list_(dialect.list(names_of(target_.columns)) +
                   (target_.numbered ? ", " + sql::kOrdinal : "")),
      may_freeze_(std::move(may_freeze)),
      binary_(connection.flavor().binary_copy) {
  for (const ColumnInfo& column : target_.columns) {
    const std::optional<Codec> codec = codec_of(column.type);
    codecs_.push_back(codec.value_or(Codec::skip));
    binary_ = binary_ && (codec || target_.wire_rows);
  }
}

void CopyWriter::encode(const RowSet& rows, size_t begin, size_t end, Buffer& wire,
                        std::vector<size_t>& ends) const {
  if (binary_) return encode_rows(rows, codecs_, target_.numbered, begin, end, wire, ends);
  for (size_t row = begin; row < end; ++row) {
    encode_text(rows, row, wire);
    ends.push_back(wire.size());
  }
}

void CopyWriter::encode_text(const RowSet& rows, size_t row, Buffer& wire) const {
  for (size_t at = 0; at < rows.columns.size(); ++at) {
    const Column& column = *rows.columns[at];
    const Kind kind = target_.columns[at].type.kind;
    if (at > 0) wire.append('\t');
    if (column.is_null(row)) {
      wire.append("\\N");
    } else if (is_fixed_width(kind) || kind == Kind::binary) {
      if (kind == Kind::binary) wire.append('\\');
      append_text(kind, column.value(row, is_fixed_width(kind)), wire);
    } else {
      wire.end_at(sql::write_escaped(column.bytes(row), wire.room(column.bytes(row).size() * 2)));
    }
  }
  if (target_.numbered) {
    wire.append('\t');
    append_text(Kind::integer, {rows.first_ordinal + static_cast<int64_t>(row), {}}, wire);
  }
  wire.append('\n');
}

TextRow CopyWriter::decode(std::string_view row) const {
  if (!binary_) return sql::split_row(row);
  std::vector<Column> columns(codecs_.size());
  decode_row(row, codecs_, columns);
  TextRow values(codecs_.size());
  for (size_t at = 0; at < codecs_.size(); ++at) {
    if (codecs_[at] != Codec::skip)
      values[at] = text_of(target_.columns[at].type.kind, columns[at], 0);
  }
  return values;
}

void CopyWriter::write(const NextPiece& next_piece, bool /*alone*/) {
  Names options;
  if (binary_) options.emplace_back("FORMAT binary");
  if (may_freeze_()) options.emplace_back("FREEZE");
  connection_.run("COPY " + target_.table + " (" + column_list_ + ")" + " FROM STDIN" +
                  (options.empty() ? "" : " (" + join(options) + ")"));
  server_spoke_ = false;
  int64_t sent = 0;
  try {
    if (binary_) send(kBinaryHeader);
    while (const std::optional<Piece> piece = next_piece()) {
      send(piece->wire);
      sent += piece->rows;
      if (server_spoke_) break;
    }
    if (binary_) send(kBinaryTrailer);
  } catch (...) {
    // The server would take a stream that merely ends for a complete one.
    PQputCopyEnd(connection_.handle(), "the load was abandoned");
    throw;
  }
  if (PQputCopyEnd(connection_.handle(), nullptr) != 1) connection_.fail_link();
  if (parse_integer(PQcmdTuples(connection_.finish().back().get())) != sent) {
    throw Refusal("a trigger discarded the row");
  }
}

// libpq reports an error only when the COPY ends, and quietly reads it off the socket whenever a
// send has to wait. So this waits instead, and sends little enough that libpq need not.
void CopyWriter::send(std::string_view bytes) {
  constexpr size_t kSendBytes = size_t{32} * 1024;
  for (size_t at = 0; at < bytes.size(); at += kSendBytes) {
    const std::string_view part = bytes.substr(at, kSendBytes);
    pollfd link{PQsocket(connection_.handle()), POLLIN | POLLOUT, 0};
    if (!server_spoke_ && poll(&link, 1, -1) > 0) server_spoke_ = (link.revents & ~POLLOUT) != 0;
    if (PQputCopyData(connection_.handle(), part.data(), static_cast<int>(part.size())) != 1)
      connection_.fail_link();
  }
}

}  // namespace rowlift::postgres
