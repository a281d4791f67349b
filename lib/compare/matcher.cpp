#include "compare/matcher.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace rowlift {
namespace {

constexpr size_t kKeyBits = size_t{1} << 24;

}  // namespace

Matcher::Matcher(bool keys_repeat, size_t memory)
    : memory_(memory),
      buckets_(std::bit_ceil(memory / sizeof(Waiting) / 2 + 1)),
      left_keys_(keys_repeat ? kKeyBits : 0) {}

void Matcher::add(Side side, const Fingerprint& fingerprint, int64_t ordinal,
                  const NoteWriter& write_note, size_t row) {
  const Waiting* equal = take_equal(side, fingerprint.row);
  if (equal != nullptr && left_keys_.empty()) return;
  if (equal != nullptr && equal->side == Side::source)
    return keep_pair(fingerprint, equal->ordinal, note_of(*equal));
  write_note(row, note_);
  if (equal != nullptr) {
    keep_pair(fingerprint, ordinal, note_.view());
  } else {
    wait(side, fingerprint, ordinal);
  }
  note_.clear();
}

// Waiting rows that are equal are all of one side, so the first of them decides.
const Matcher::Waiting* Matcher::take_equal(Side side, const Hash& row) {
  for (uint32_t* link = &bucket_of(row); *link != 0; link = &waiting_[*link - 1].next) {
    Waiting& other = waiting_[*link - 1];
    if (other.fingerprint.row != row) continue;
    if (other.side == side) break;
    other.is_paired = true;
    *link = other.next;
    return &other;
  }
  return nullptr;
}

void Matcher::wait(Side side, const Fingerprint& fingerprint, int64_t ordinal) {
  Sizes& sizes = sizes_[static_cast<size_t>(side)];
  ++sizes.rows;
  sizes.bytes += sizeof(Waiting) + note_.size();
  if (note_.size() > memory_ / 4) return leave_over(side, fingerprint, ordinal, note_.view());
  if (waiting_.size() * sizeof(Waiting) + notes_.size() + note_.size() > memory_)
    compact(memory_ / 2);
  uint32_t& bucket = bucket_of(fingerprint.row);
  waiting_.push_back({fingerprint, ordinal, static_cast<uint32_t>(notes_.size()),
                      static_cast<uint32_t>(note_.size()), bucket, side});
  bucket = static_cast<uint32_t>(waiting_.size());
  notes_.append(note_.view());
}

size_t Matcher::bytes_per_row(Side side) const {
  const Sizes& sizes = sizes_[static_cast<size_t>(side)];
  return sizes.rows == 0 ? sizeof(Waiting) : sizes.bytes / sizes.rows;
}

void Matcher::leave_over(Side side, const Fingerprint& fingerprint, int64_t ordinal,
                         std::string_view note) {
  differences_.add(side, fingerprint, ordinal, note);
  if (!left_keys_.empty()) left_keys_[fingerprint.key.low % kKeyBits] = true;
}

// Drops the rows that have been paired, and gives up on the oldest of the rest.
void Matcher::compact(size_t kept_bytes) {
  size_t bytes = 0;
  for (const Waiting& row : waiting_) bytes += row.is_paired ? 0 : sizeof row + row.note_size;
  std::ranges::fill(buckets_, 0);
  uint32_t kept = 0;
  uint32_t notes_end = 0;
  for (Waiting row : waiting_) {
    if (row.is_paired) continue;
    if (bytes > kept_bytes) {
      leave_over(row.side, row.fingerprint, row.ordinal, note_of(row));
      bytes -= sizeof row + row.note_size;
      continue;
    }
    if (row.note_size > 0)
      std::memmove(notes_.data() + notes_end, notes_.data() + row.note, row.note_size);
    row.note = std::exchange(notes_end, notes_end + row.note_size);
    row.next = std::exchange(bucket_of(row.fingerprint.row), kept + 1);
    waiting_[kept++] = row;
  }
  waiting_.resize(kept);
  notes_.truncate(notes_end);
}

void Matcher::keep_pair(const Fingerprint& fingerprint, int64_t ordinal, std::string_view note) {
  const Leftover pair{fingerprint, ordinal, pairs_.size() + sizeof pair, note.size()};
  pairs_.append({reinterpret_cast<const char*>(&pair), sizeof pair});
  pairs_.append(note);
}

// A few pairs of other keys come back too, and are found equal once more.
void Matcher::put_pairs_back() {
  Leftover pair;
  for (uint64_t at = 0; at < pairs_.size(); at = pair.note + pair.note_size) {
    std::memcpy(&pair, pairs_.view(at, sizeof pair).data(), sizeof pair);
    if (!left_keys_[pair.fingerprint.key.low % kKeyBits]) continue;
    const std::string_view note = pairs_.view(pair.note, pair.note_size);
    for (const Side side : {Side::source, Side::destination})
      differences_.add(side, pair.fingerprint, pair.ordinal, note);
  }
}

Differences& Matcher::finish() {
  compact(0);
  waiting_ = std::vector<Waiting>();
  notes_ = Buffer();
  if (differences_.added() > 0) put_pairs_back();
  differences_.seal();
  return differences_;
}

}  // namespace rowlift
