#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <limits>
#include <mutex>
#include <optional>
#include <vector>

#include "compare/matcher.h"
#include "compare/pacer.h"
#include "core/batch.h"

namespace rowlift {

// Some of one side's rows. One thread calls all but cancel().
class ComparedRows {
 public:
  virtual ~ComparedRows() = default;

  // As those of a Reader.
  virtual bool next(Batch& batch) = 0;
  virtual void cancel() = 0;

  // Sets one for each row of `batch`, or nothing for a row that takes no part.
  virtual void fingerprint(const Batch& batch, int64_t first_ordinal,
                           std::vector<std::optional<Fingerprint>>& fingerprints) = 0;
  virtual void write_note(size_t row, Buffer& note) = 0;  // Of that batch; see Matcher.
  virtual void release() = 0;                             // The memory that a huge row took.
};

// Two streams of rows in, and their differences out, in bounded memory.
class Comparison {
 public:
  using Streams = std::vector<ComparedRows*>;

  // Throws io_error once its temporary files pass `most_spilled` bytes. Matcher explains
  // `keys_repeat`.
  explicit Comparison(bool keys_repeat,
                      uint64_t most_spilled = std::numeric_limits<uint64_t>::max())
      : matcher_(keys_repeat), most_spilled_(most_spilled) {}

  // Takes one batch of the source alone. False at the stream's end.
  bool read_ahead(ComparedRows& source);
  // Takes the rest of both sides at once. A failure of one stream cancels the others.
  void read(const Streams& source, ComparedRows& destination);
  Differences& finish() { return matcher_.finish(); }

  int64_t rows(Side side) const { return of(side).rows; }
  int64_t bytes(Side side) const { return of(side).bytes; }
  const Matcher& matcher() const { return matcher_; }

 private:
  struct Progress {
    std::atomic<int64_t> rows = 0;
    std::atomic<int64_t> bytes = 0;
    size_t streams = 0;  // That have not ended.
  };

  Progress& of(Side side) { return sides_[static_cast<size_t>(side)]; }
  const Progress& of(Side side) const { return sides_[static_cast<size_t>(side)]; }
  bool take_batch(Side side, ComparedRows& stream, Batch& batch);
  void take_all(Side side, ComparedRows& stream, const Streams& all);
  bool wait_for_turn(Side side);

  Matcher matcher_;
  Pacer pacer_;
  const uint64_t most_spilled_;
  std::array<Progress, 2> sides_;
  std::mutex mutex_;
  std::condition_variable moved_;
  std::exception_ptr failure_;
  // After a huge row the streams take turns, so that only one holds such a row at a time.
  std::atomic<bool> has_huge_rows_ = false;
  std::mutex huge_turn_;
};

}  // namespace rowlift
