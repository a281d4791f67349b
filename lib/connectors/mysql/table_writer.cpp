#include "connectors/mysql/table_writer.h"

#include "connectors/mysql/load_data.h"
#include "connectors/mysql/multi_row_insert.h"
#include "connectors/mysql/row_format.h"

namespace rowlift::mysql {
namespace {

class TableWriter final : public RowWriter {
 public:
  TableWriter(Connection& connection, const Dialect& dialect, const std::string& table,
              std::vector<ColumnInfo> columns, const std::vector<ColumnInfo>& fields,
              bool loads_data)
      : connection_(connection),
        columns_(std::move(columns)),
        numbered_(fields.size() > columns_.size()),
        loads_data_(loads_data),
        load_data_(load_data_statement(dialect, table, fields)),
        insert_(connection, dialect, table, fields) {}

  std::string_view path() const override { return loads_data_ ? "load_data" : "multi_row_insert"; }

  void encode(const RowSet& rows, size_t begin, size_t end, Buffer& wire,
              std::vector<size_t>& ends) const override {
    encode_rows(rows, columns_, numbered_, begin, end, wire, ends);
  }
  TextRow decode(std::string_view row) const override { return decode_row(row, columns_); }
  bool locates_refusals() const override { return false; }

  void write(const NextPiece& next_piece, bool alone) override {
    if (!loads_data_) return insert_.write(next_piece);
    if (!alone) return load_data(connection_, load_data_, next_piece);
    // A strict INSERT gives the error that LOAD DATA only hinted at.
    std::optional<Piece> row = next_piece();
    const NextPiece again = [&] { return std::exchange(row, std::nullopt); };
    if (row && insert_.can_send(row->wire.size())) return insert_.write(again);
    load_data(connection_, load_data_, again);
  }

 private:
  Connection& connection_;
  std::vector<ColumnInfo> columns_;
  bool numbered_;
  bool loads_data_;
  std::string load_data_;
  MultiRowInsert insert_;
};

}  // namespace

std::unique_ptr<RowWriter> make_table_writer(Connection& connection, const Dialect& dialect,
                                             const std::string& table,
                                             std::vector<ColumnInfo> columns, bool numbered,
                                             bool leaves_nulls_to_trigger) {
  std::vector<ColumnInfo> fields = columns;
  if (numbered) fields.push_back({sql::kOrdinal, plain_type(Kind::integer)});
  // Past a trigger, MySQL's LOAD DATA stores '' for a NULL in a NOT NULL column, with no warning.
  const bool loads_data = connection.server().accepts_load_data && !leaves_nulls_to_trigger;
  return std::make_unique<TableWriter>(connection, dialect, table, std::move(columns), fields,
                                       loads_data);
}

}  // namespace rowlift::mysql
