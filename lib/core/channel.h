#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

namespace rowlift {

// A queue from several producers to one consumer, bounded in bytes.
template <typename Item>
class Channel {
 public:
  Channel(size_t capacity, size_t producers) : capacity_(capacity), producers_(producers) {}

  // Adds the item, then waits while the channel is over its capacity. The item that the consumer
  // took last still counts, so a huge one is never joined by a second. False once abandoned.
  // `keep_alive`, if given, is called for each second of the wait.
  bool push(Item item, size_t bytes, const std::function<void()>& keep_alive = {}) {
    std::unique_lock lock(mutex_);
    items_.emplace_back(std::move(item), bytes);
    bytes_ += bytes;
    has_items_.notify_one();
    // Resuming at half spares a thread switch for every item.
    const auto may_go_on = [&, is_full = bytes_ > capacity_] {
      return !is_full || is_half_empty() || abandoned_;
    };
    while (!has_room_.wait_for(lock, std::chrono::seconds(1), may_go_on)) {
      lock.unlock();
      if (keep_alive) keep_alive();
      lock.lock();
    }
    return !abandoned_;
  }

  // Each producer calls this once. The first failure is thrown to the consumer.
  void finish(std::exception_ptr failure = nullptr) {
    const std::lock_guard lock(mutex_);
    --producers_;
    if (!failure_) failure_ = std::move(failure);
    has_items_.notify_one();
  }

  // Waits for an item. Returns nothing once every producer has finished.
  std::optional<Item> pop() {
    std::unique_lock lock(mutex_);
    bytes_ -= std::exchange(taken_, 0);
    if (is_half_empty()) has_room_.notify_all();
    has_items_.wait(lock, [&] { return !items_.empty() || producers_ == 0 || failure_; });
    if (failure_) std::rethrow_exception(failure_);
    if (items_.empty()) return {};
    std::optional<Item> item(std::move(items_.front().first));
    taken_ = items_.front().second;
    items_.pop_front();
    return item;
  }

  // Tells the producers that nothing more is wanted.
  void abandon() {
    const std::lock_guard lock(mutex_);
    abandoned_ = true;
    has_room_.notify_all();
  }

 private:
  bool is_half_empty() const { return bytes_ <= capacity_ / 2; }

  std::mutex mutex_;
  std::condition_variable has_items_;
  std::condition_variable has_room_;
  std::deque<std::pair<Item, size_t>> items_;
  size_t capacity_;
  size_t producers_;
  size_t bytes_ = 0;
  size_t taken_ = 0;
  bool abandoned_ = false;
  std::exception_ptr failure_;
};

}  // namespace rowlift
