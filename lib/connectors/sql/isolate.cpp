#include "connectors/sql/isolate.h"

#include <algorithm>

namespace rowlift {

void isolate_refusals(int64_t begin, int64_t end, const RangeAttempt& attempt,
                      const RefusedRow& refused) {
  // Halving would write and undo most rows once per level; small parts mostly land the first time.
  constexpr int64_t kParts = 6;
  constexpr int64_t kLargestPart = 1296;
  const int64_t step = std::min((end - begin + kParts - 1) / kParts, kLargestPart);
  for (int64_t at = begin; at < end; at += step) {
    const int64_t stop = std::min(at + step, end);
    const std::optional<Refusal> refusal = attempt(at, stop);
    if (!refusal) continue;
    if (stop - at == 1) {
      refused(at, *refusal);
    } else {
      isolate_refusals(at, stop, attempt, refused);
    }
  }
}

}  // namespace rowlift
