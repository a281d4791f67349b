#include "pipeline/read_ahead.h"

namespace rowlift {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr size_t kCapacity = size_t{48} << 20;
constexpr auto kPatience = 50ms;
constexpr auto kSignOfLife = 1s;

size_t memory_of(const ChangeBatch& batch) {
  size_t bytes = sizeof batch;
  for (const TableChanges& table : batch.tables) {
    bytes += sizeof table + table.changes.capacity() * sizeof(Change);
    for (const Column& column : table.rows.columns) bytes += column.memory();
    const Messages& messages = table.messages;
    bytes += messages.places.capacity() * sizeof(MessagePlace) + messages.keys.memory() +
             messages.headers.memory() + messages.token.size();
    for (const SkippedMessage& skipped : messages.skipped) {
      bytes += sizeof skipped + skipped.reason.size() + (skipped.key ? skipped.key->size() : 0) +
               (skipped.value ? skipped.value->size() : 0);
    }
  }
  return bytes;
}

}  // namespace

ReadAhead::ReadAhead(ChangeSource& source, Offset acknowledged)
    : source_(source), acknowledged_(acknowledged), thread_([this] {
        try {
          read();
        } catch (...) {
          const std::lock_guard lock(mutex_);
          failure_ = std::current_exception();
          changed_.notify_all();
        }
      }) {}

ReadAhead::~ReadAhead() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void ReadAhead::read() {
  Offset sent = 0;
  Clock::time_point sent_at;
  for (;;) {
    std::unique_lock lock(mutex_);
    const bool has_room =
        changed_.wait_for(lock, kSignOfLife, [&] { return bytes_ < kCapacity || stopping_; });
    const Offset acknowledged = acknowledged_;
    const bool stopping = stopping_;
    lock.unlock();

    if (acknowledged != sent || Clock::now() >= sent_at + kSignOfLife) {
      source_.acknowledge(acknowledged);
      sent = acknowledged;
      sent_at = Clock::now();
    }
    if (stopping) return;
    if (!has_room) continue;

    ChangeBatch batch;
    source_.next(batch, kPatience);
    const size_t bytes = memory_of(batch);
    lock.lock();
    batches_.emplace_back(std::move(batch), bytes);
    bytes_ += bytes;
    changed_.notify_all();
  }
}

ChangeBatch ReadAhead::next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !batches_.empty() || failure_; });
  if (batches_.empty()) std::rethrow_exception(failure_);
  auto [batch, bytes] = std::move(batches_.front());
  batches_.pop_front();
  bytes_ -= bytes;
  changed_.notify_all();
  return std::move(batch);
}

void ReadAhead::acknowledge(Offset offset) {
  const std::lock_guard lock(mutex_);
  acknowledged_ = offset;
}

}  // namespace rowlift
