#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "compare/fingerprint.h"
#include "compare/spill_file.h"

namespace rowlift {

// A row that has found no equal yet.
struct Leftover {
  Fingerprint fingerprint;
  int64_t ordinal = 0;  // Its place in its side's read, from 1.
  uint64_t note = 0;    // Where the caller's note on it starts.
  uint64_t note_size = 0;

  auto operator<=>(const Leftover&) const = default;
};

// Sorts any number of rows in bounded memory. Add them all, then seal, then read.
class SortedRows {
 public:
  explicit SortedRows(size_t held_in_memory = size_t{1} << 15) : most_(held_in_memory) {}

  void add(const Leftover& row) {
    ++added_;
    held_.push_back(row);
    if (held_.size() == most_) spill();
  }
  // The rows that come in this way are read in the order of their ordinals.
  void add_in_order(Leftover row) {
    row.fingerprint = {};
    add(row);
  }
  int64_t added() const { return added_; }
  uint64_t spilled_bytes() const { return file_.size(); }
  void seal();

  // The least that is left, or null. It lasts until take().
  const Leftover* peek() const { return runs_.empty() ? nullptr : &runs_.front().first(); }
  Leftover take();

 private:
  // A sorted stretch of the file.
  struct Run {
    uint64_t offset = 0;
    size_t unread = 0;
    std::vector<Leftover> loaded;
    size_t taken = 0;

    const Leftover& first() const { return loaded[taken]; }
    bool operator<(const Run& other) const { return other.first() < first(); }
  };

  void spill();
  void load(Run& run) const;

  size_t most_;
  int64_t added_ = 0;
  std::vector<Leftover> held_;
  SpillFile file_;
  std::vector<Run> runs_;  // Once sealed, a heap with the least on top.
  size_t run_window_ = 0;
};

}  // namespace rowlift
