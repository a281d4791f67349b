#include "compare/pacer.h"

#include <cstdlib>

namespace rowlift {

void Pacer::sample(Side side, const Hash& row, int64_t ordinal) {
  constexpr size_t kMostSamples = 40'000;
  constexpr int64_t kNear = 1000;
  const auto own = static_cast<size_t>(side);
  const auto equal = unpaired_[1 - own].extract(row.low);
  if (equal.empty()) {
    if (unpaired_[own].size() < kMostSamples) unpaired_[own].emplace(row.low, ordinal);
    return;
  }
  const int64_t shift = (side == Side::source ? -1 : 1) * (ordinal - equal.mapped());
  // One pair alone may be a row that an update has moved.
  if (last_shift_ && std::abs(shift - *last_shift_) < kNear) shift_ = shift;
  last_shift_ = shift;
}

}  // namespace rowlift
