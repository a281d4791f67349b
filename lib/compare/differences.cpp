#include "compare/differences.h"

#include <optional>

namespace rowlift {

void Differences::add(Side side, const Fingerprint& fingerprint, int64_t ordinal,
                      std::string_view note) {
  rows_of(side).add({fingerprint, ordinal, notes_.size(), note.size()});
  notes_.append(note);
}

uint64_t Differences::spilled_bytes() const {
  return notes_.size() + rows_[0].spilled_bytes() + rows_[1].spilled_bytes();
}

void Differences::seal() {
  for (SortedRows& rows : rows_) rows.seal();
}

bool Differences::next_key() {
  const Leftover* least = rows_[0].peek();
  if (const Leftover* other = rows_[1].peek();
      least == nullptr || (other != nullptr && *other < *least)) {
    least = other;
  }
  if (least != nullptr) key_ = least->fingerprint.key;
  return least != nullptr;
}

bool Differences::has(Side side) const {
  const Leftover* next = rows_[static_cast<size_t>(side)].peek();
  return next != nullptr && next->fingerprint.key == key_;
}

void Differences::pair_off(const std::function<void(const Leftover&)>& missing,
                           const std::function<void(const Leftover&, bool)>& extra) {
  SortedRows& wanted = rows_of(Side::source);
  SortedRows& found = rows_of(Side::destination);
  std::optional<Hash> matched;  // Equal rows come together, so the last one is enough.
  const auto take_extra = [&] {
    const Leftover stored = found.take();
    extra(stored, stored.fingerprint.row == matched);
  };
  while (has(Side::source) && has(Side::destination)) {
    const auto order = wanted.peek()->fingerprint.row <=> found.peek()->fingerprint.row;
    if (std::is_lt(order)) {
      missing(wanted.take());
    } else if (std::is_gt(order)) {
      take_extra();
    } else {
      matched = wanted.take().fingerprint.row;
      found.take();
    }
  }
  while (has(Side::source)) missing(wanted.take());
  while (has(Side::destination)) take_extra();
}

}  // namespace rowlift
