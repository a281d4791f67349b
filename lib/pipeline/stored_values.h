#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "connector/change_source.h"
#include "connector/destination.h"

namespace rowlift {

// Finds the long values that a topic's updates left alone and do not carry. It reads committed rows
// back from the mirror, and remembers the rows that were written since.
//
// It must have been given every row since the last commit. Cells are placed among a RowSet.
class StoredValues {
 public:
  StoredValues(const WritePlan& plan, TableWrite& target) : plan_(plan), target_(target) {}

  // Returns those of the `unchanged` cells whose row the mirror does not have.
  std::vector<CellPlace> look_up(const RowSet& rows, std::span<const CellPlace> unchanged);
  // Takes rows that are about to be written, for which look_up() returned nothing, and returns them
  // whole. The result lasts until the next call.
  RowSet complete(RowSet rows, std::span<const CellPlace> unchanged);

  void truncated();
  void committed();
  bool is_full() const;

 private:
  std::vector<size_t> long_columns() const;
  std::string key_of(const RowSet& rows, size_t row) const;
  void read_back(const RowSet& rows, std::span<const CellPlace> unchanged);
  void remember(std::string key, std::optional<TextRow> values);

  const WritePlan& plan_;
  TableWrite& target_;
  // By key: the values of long_columns(), or nothing if there is no such row.
  std::unordered_map<std::string, std::optional<TextRow>> known_;
  size_t bytes_ = 0;
  bool was_truncated_ = false;  // Since the last commit, so that `known_` has every row.
  std::vector<Column> completed_;
};

}  // namespace rowlift
