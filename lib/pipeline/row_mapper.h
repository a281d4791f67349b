#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/route.h"
#include "transfer/row_converter.h"

namespace rowlift {

// Makes a target's rows of a source's: picks, converts and checks them, and adds the metadata. It
// serves one schema of the source and one plan of the target.
class RowMapper {
 public:
  struct BadRow {
    std::string column;
    std::string reason;
    std::string fix = "Change the target's column so that it takes the value";
  };
  using BadRows = std::map<size_t, BadRow>;  // By row.

  RowMapper(const Route& route, const SourceTable& table_schema);

  // Of the rows at `picked`, which rise. The result lasts until the next call. Throws bad_row;
  // or, given `bad_rows`, lists there the rows that do not fit, and then returns nothing of use.
  RowSet map(const TableChanges& changes, std::span<const size_t> picked,
             BadRows* bad_rows = nullptr);

  // The cells of the last result that stand for values which an update left alone, in order.
  const std::vector<CellPlace>& unchanged() const { return unchanged_; }

  [[noreturn]] void refuse(const TableChanges& changes, size_t row, const BadRow& bad_row) const;
  std::vector<std::string> warnings() const;

 private:
  // Where one of the target's columns comes from. With neither source, it is NULL.
  struct ColumnInput {
    std::optional<size_t> source;
    std::optional<Metadata> metadata;
    bool in_key = false;
    std::optional<Converter> way_back;  // Of a key whose conversion could merge two values.
    Column built;
  };

  const Column& gather(ColumnInput& input, const Batch& batch,
                       std::span<const size_t> picked) const;
  void add_metadata(Metadata what, const TableChanges& changes, size_t row, Column& column) const;
  void place_unchanged(const TableChanges& changes, std::span<const size_t> picked);
  void check_key(size_t at, const Column& values, const Column& converted,
                 std::vector<RowFault>& faults);
  std::vector<RowConverter::Rule> connect_inputs();

  const Route& route_;
  const SourceTable table_schema_;
  const std::string source_name_;
  std::vector<ColumnInput> inputs_;
  RowConverter converter_;
  std::vector<ChangeId> change_ids_;
  std::vector<uint8_t> deleted_;
  std::vector<CellPlace> unchanged_;
  int64_t now_ = 0;
};

}  // namespace rowlift
