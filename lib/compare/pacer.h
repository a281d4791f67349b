#pragma once

#include <array>
#include <optional>
#include <unordered_map>

#include "compare/fingerprint.h"

namespace rowlift {

// Keeps the destination's read a little ahead of the source's, so that most rows meet their equals
// in memory. Where one side has a long stretch that the other lacks, a sample of the rows shows by
// how much to shift.
class Pacer {
 public:
  void observe(Side side, const Hash& row, int64_t ordinal) {
    last_[static_cast<size_t>(side)] = ordinal;
    if (row.high % kSampleEvery == 0) sample(side, row, ordinal);
  }
  void set_window(int64_t rows) { window_ = rows; }

  // True of one side at least.
  bool may_read(Side side) const {
    const int64_t lead = last_[1] - last_[0] - shift_;
    return side == Side::source ? lead >= window_ / 4 : lead < window_;
  }

 private:
  static constexpr uint64_t kSampleEvery = 256;

  void sample(Side side, const Hash& row, int64_t ordinal);

  std::array<int64_t, 2> last_ = {};
  int64_t window_ = 4;  // So the destination begins.
  int64_t shift_ = 0;   // A stored row's ordinal, less that of its equal at the source.
  std::optional<int64_t> last_shift_;
  std::array<std::unordered_map<uint64_t, int64_t>, 2> unpaired_;
};

}  // namespace rowlift
