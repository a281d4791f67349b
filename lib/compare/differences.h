#pragma once

#include <array>
#include <functional>
#include <string_view>

#include "compare/sorted_rows.h"

namespace rowlift {

// The rows that found no equal in memory, key by key. Two of them may yet be equal.
class Differences {
 public:
  void add(Side side, const Fingerprint& fingerprint, int64_t ordinal, std::string_view note);
  int64_t added() const { return rows_[0].added() + rows_[1].added(); }
  uint64_t spilled_bytes() const;
  void seal();

  // Moves to the next key that either side has, and returns false at the end. Take all its rows.
  bool next_key();
  bool has(Side side) const;
  Leftover take(Side side) { return rows_of(side).take(); }

  // Takes the key's rows as multisets, and hands over those with no equal. A stored one `repeats`
  // if it is a further copy of a source row.
  void pair_off(const std::function<void(const Leftover&)>& missing,
                const std::function<void(const Leftover&, bool repeats)>& extra);

  // It lasts until the next call.
  std::string_view note(const Leftover& row) { return notes_.view(row.note, row.note_size); }

 private:
  SortedRows& rows_of(Side side) { return rows_[static_cast<size_t>(side)]; }

  std::array<SortedRows, 2> rows_ = {SortedRows(), SortedRows()};
  SpillFile notes_;
  Hash key_;
};

}  // namespace rowlift
