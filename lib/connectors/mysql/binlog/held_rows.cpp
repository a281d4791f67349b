#include "connectors/mysql/binlog/held_rows.h"

#include "connectors/mysql/binlog/compression.h"
#include "core/text.h"

namespace rowlift::binlog {
namespace {

constexpr size_t kMostHeldBytes = size_t{16} << 20;

}  // namespace

void HeldRows::start_transaction() {
  entries_.clear();
  images_.clear();
  savepoints_.clear();
  events_ = last_released_ = 0;
}

void HeldRows::add(const Rows& rows, std::span<const size_t> tables) {
  ++events_;
  if (tables.empty()) return;
  const size_t begin = images_.size();
  if (rows.compressed) {
    append_inflated_event(rows.images, images_);
  } else {
    images_.append(rows.images);
  }
  entries_.push_back({tables, rows.kind, events_, begin, images_.size()});
}

void HeldRows::set_savepoint(const std::string& name) { savepoints_[to_lower(name)] = events_; }

// A savepoint that was set before the transaction's first write is not in the log.
bool HeldRows::roll_back_to(const std::string& savepoint) {
  return keep_through(savepoints_[to_lower(savepoint)]);
}

bool HeldRows::keep_through(uint64_t number) {
  while (!entries_.empty() && entries_.back().number > number) {
    images_.truncate(entries_.back().begin);
    entries_.pop_back();
  }
  return last_released_ <= number;
}

bool HeldRows::is_full() const {
  return images_.size() + entries_.size() * sizeof(Entry) > kMostHeldBytes;
}

void HeldRows::release() {
  if (entries_.empty()) return;
  releasing_ = true;
  last_released_ = entries_.back().number;
}

const HeldRows::Entry* HeldRows::take() {
  if (!releasing_) return nullptr;
  if (taken_ < entries_.size()) return &entries_[taken_++];
  entries_.clear();
  images_.truncate(0);
  releasing_ = false;
  taken_ = 0;
  return nullptr;
}

}  // namespace rowlift::binlog
