#include "core/cancellation.h"

#include <string>
#include <thread>

#include "core/error.h"

namespace rowlift {

Cancellation::Subscription::Subscription(Cancellation& owner, Handler handler) : owner_(owner) {
  const std::lock_guard lock(owner_.mutex_);
  place_ = owner_.handlers_.insert(owner_.handlers_.end(), std::move(handler));
}

Cancellation::Subscription::~Subscription() {
  const std::lock_guard lock(owner_.mutex_);
  owner_.handlers_.erase(place_);
}

void Cancellation::request(int signal, bool cut) {
  signal_ = signal;
  const std::lock_guard lock(mutex_);
  for (const Handler& handler : handlers_) handler(cut);
}

void Cancellation::throw_if_requested() const {
  if (signal_ == 0) return;
  throw Error(ErrorCode::interrupted, "stopped by signal " + std::to_string(signal_),
              "What was not committed has been rolled back. Run again.");
}

void Cancellation::sleep_for(std::chrono::milliseconds length) const {
  const auto end = std::chrono::steady_clock::now() + length;
  while (std::chrono::steady_clock::now() < end && signal_ == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

}  // namespace rowlift
