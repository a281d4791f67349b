#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "verify/spill_file.h"

namespace rowlift {

// Stands for one row.
struct Fingerprint {
  uint64_t key = 0;
  uint64_t row = 0;
  uint64_t detail = 0;  // Where more is noted about it.

  auto operator<=>(const Fingerprint&) const = default;
};

// Sorts any number of fingerprints in bounded memory. Add them all, then seal, then read.
class SortedFingerprints {
 public:
  explicit SortedFingerprints(size_t held_in_memory = size_t{1} << 19) : most_(held_in_memory) {}

  void add(const Fingerprint& fingerprint) {
    held_.push_back(fingerprint);
    if (held_.size() == most_) spill();
  }
  void seal();

  // The least that is left, or null. It lasts until pop().
  const Fingerprint* peek() const { return runs_.empty() ? nullptr : &runs_.front().first(); }
  void pop();

 private:
  // A sorted stretch of the file.
  struct Run {
    uint64_t offset = 0;
    size_t unread = 0;
    std::vector<Fingerprint> loaded;
    size_t taken = 0;

    const Fingerprint& first() const { return loaded[taken]; }
    bool operator<(const Run& other) const { return other.first() < first(); }
  };

  void spill();
  void load(Run& run) const;

  size_t most_;
  std::vector<Fingerprint> held_;
  SpillFile file_;
  std::vector<Run> runs_;  // Once sealed, a heap with the least on top.
  size_t run_window_ = 0;
};

}  // namespace rowlift
