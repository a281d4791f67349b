#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "connector/table.h"

namespace rowlift {

// The columns that keep a table's history, and how they mark a current version.
struct HistoryLayout {
  ColumnInfo flag;
  ColumnInfo effective;
  ColumnInfo expired;
  std::optional<ColumnInfo> hash;
  std::string current_mark;  // The flag's values, as text.
  std::string expired_mark;
  std::optional<std::string> open_end;  // A current version's end; NULL if none.
  std::vector<size_t> tracked;          // Positions in Layout::columns.
  bool adopts_rows = false;             // A row with a NULL flag becomes current.
  bool expires_missing = false;
  std::vector<size_t> overwritten;   // Updated in the current version.
  std::optional<size_t> dated_by;    // The staged column that holds each version's start.
  std::optional<size_t> adopted_by;  // The loaded column that holds the same.
};

// What a run writes, and where. Positions refer to `columns`.
struct Layout {
  TableInfo table;
  std::string slice;  // The user's condition on the rows that the run may touch; empty for all.
  // The first `loaded` are the table's. The rest keep source values for the stage to compare.
  std::vector<ColumnInfo> columns;
  size_t loaded = 0;
  bool replaces = false;  // The slice is cleared first.
  bool wire_rows = false;
  bool exact_decimals = false;  // A decimal that would be rounded is a row error.

  std::vector<size_t> key;
  bool key_may_be_null = false;
  bool key_may_repeat = false;
  std::vector<size_t> spellings;  // Rows of one key that differ in these had different source keys.
  std::optional<size_t> rank;     // Of rows with one key, the greatest here wins.
  bool finds_missing = false;     // The run acts on keys that the source no longer returns.
  // Key columns whose `=` takes different values for one, as a collation may take 'a' and 'A'.
  std::vector<size_t> loose_key;
  // Pairs of a key column that may store different source values alike, and those source values.
  std::vector<std::pair<size_t, size_t>> lossy_key;
  std::optional<HistoryLayout> history;

  // Of a refresh that clears the table and skips rows. A rejected row's stored one is put back by
  // `spared_key`, if there is one.
  bool spares_rejected = false;
  std::vector<size_t> spared_key;

  // The columns by which a rejected row still counts as present.
  const std::vector<size_t>& present_key() const { return spares_rejected ? spared_key : key; }

  Names names_at(const std::vector<size_t>& positions) const {
    Names names;
    names.reserve(positions.size());
    for (const size_t at : positions) names.push_back(columns[at].name);
    return names;
  }
};

}  // namespace rowlift
