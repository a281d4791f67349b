#pragma once

#include <string>
#include <vector>

#include "connector/table.h"
#include "connectors/postgres/binary_format.h"
#include "connectors/postgres/connection.h"
#include "connectors/postgres/dialect.h"
#include "connectors/sql/row_writer.h"

namespace rowlift::postgres {

// Writes with COPY FROM: in binary when every column allows it, else in text.
class CopyWriter final : public RowWriter {
 public:
  struct Target {
    std::string table;  // Quoted.
    std::vector<ColumnInfo> columns;
    bool numbered = false;
    bool wire_rows = false;
    bool checks_late = false;
  };

  // `may_freeze` says, at each write, whether the table was emptied or made in this subtransaction.
  CopyWriter(Connection& connection, const Dialect& dialect, Target target,
             std::function<bool()> may_freeze);

  std::string_view path() const override { return binary_ ? "copy_binary" : "copy_text"; }
  void encode(const RowSet& rows, size_t begin, size_t end, Buffer& wire,
              std::vector<size_t>& ends) const override;
  TextRow decode(std::string_view row) const override;
  bool locates_refusals() const override { return !target_.checks_late; }
  void write(const NextPiece& next_piece, bool alone) override;

 private:
  void encode_text(const RowSet& rows, size_t row, Buffer& wire) const;
  void send(std::string_view bytes);

  Connection& connection_;
  Target target_;
  std::string column_list_;
  std::function<bool()> may_freeze_;
  std::vector<Codec> codecs_;
  bool binary_;
  bool server_spoke_ = false;
};

}  // namespace rowlift::postgres
