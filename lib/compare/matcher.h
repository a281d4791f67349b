#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compare/differences.h"

namespace rowlift {

// Pairs equal rows of two sides as they come, and forgets them. A row waits in memory for its
// equal, and moves on to Differences if that is long in coming. So two tables in much the same
// order need no disk, and any others need no more memory.
class Matcher {
 public:
  // Appends what the caller will want to know of a row if it finds no equal.
  using NoteWriter = std::function<void(size_t row, Buffer& note)>;

  static constexpr size_t kMemory = size_t{8} << 20;

  // With `keys_repeat`, Differences gets every row of each key that it has any row of. The source's
  // note then stands for both rows of an equal pair, and all those notes take room on disk.
  explicit Matcher(bool keys_repeat, size_t memory = kMemory);

  void add(Side side, const Fingerprint& fingerprint, int64_t ordinal, const NoteWriter& write_note,
           size_t row);
  uint64_t spilled_bytes() const { return differences_.spilled_bytes() + pairs_.size(); }
  size_t bytes_per_row(Side side) const;  // Of those that have had to wait.

  Differences& finish();

 private:
  struct Waiting {
    Fingerprint fingerprint;
    int64_t ordinal = 0;
    uint32_t note = 0;
    uint32_t note_size = 0;
    uint32_t next = 0;  // In its bucket. Links count from 1.
    Side side = Side::source;
    bool is_paired = false;
  };
  struct Sizes {
    uint64_t rows = 0;
    uint64_t bytes = 0;
  };

  uint32_t& bucket_of(const Hash& row) { return buckets_[row.low & (buckets_.size() - 1)]; }
  std::string_view note_of(const Waiting& row) const {
    return notes_.slice(row.note, row.note + row.note_size);
  }
  const Waiting* take_equal(Side side, const Hash& row);
  void wait(Side side, const Fingerprint& fingerprint, int64_t ordinal);
  void leave_over(Side side, const Fingerprint& fingerprint, int64_t ordinal,
                  std::string_view note);
  void compact(size_t kept_bytes);
  void keep_pair(const Fingerprint& fingerprint, int64_t ordinal, std::string_view note);
  void put_pairs_back();

  const size_t memory_;
  std::vector<Waiting> waiting_;  // The oldest first.
  std::vector<uint32_t> buckets_;
  Buffer notes_;
  Buffer note_;
  std::array<Sizes, 2> sizes_;
  Differences differences_;

  // These two are empty unless keys repeat. A bit is set for each key in `differences_`.
  std::vector<bool> left_keys_;
  SpillFile pairs_;
};

}  // namespace rowlift
