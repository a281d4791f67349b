#pragma once

#include <vector>

#include "connector/stage.h"

namespace rowlift {

// One batch, ready for the destination's wire.
struct EncodedBatch {
  struct Reject {
    RejectedRow row;
    TextRow key;  // Converted, so that it can count as present.
  };

  Buffer wire;
  std::vector<size_t> ends;  // Of each row in `wire`.
  std::vector<int64_t> ordinals;
  std::vector<Reject> rejects;  // Rows that could not convert.

  int64_t rows() const { return std::ssize(ends); }

  Piece piece(int64_t begin, int64_t end) const {
    if (begin == end) return {};
    return {wire.slice(begin == 0 ? 0 : ends[begin - 1], ends[end - 1]), end - begin};
  }

  // Roughly the memory that it holds.
  size_t bytes() const {
    constexpr size_t kPerItem = 64;
    size_t total =
        sizeof(EncodedBatch) + 4 * kPerItem + wire.size() + ends.size() * 2 * sizeof(size_t);
    for (const Reject& reject : rejects) {
      total += sizeof(Reject) + reject.row.reason.size();
      for (const auto& value : reject.row.values) total += kPerItem + (value ? value->size() : 0);
    }
    return total;
  }
};

}  // namespace rowlift
