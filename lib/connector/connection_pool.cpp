#include "connector/connection_pool.h"

#include <poll.h>

#include <algorithm>

namespace rowlift {
namespace {

// A firewall may forget a connection that has been idle for long, and tell neither end.
constexpr std::chrono::seconds kLongestIdleTime(10);

// A server speaks unasked only to say that it is closing the connection.
bool has_spoken(int descriptor) {
  pollfd watched{.fd = descriptor, .events = POLLIN};
  return poll(&watched, 1, 0) != 0;
}

}  // namespace

std::shared_ptr<void> ConnectionPool::take_idle(const Endpoint& endpoint, const std::string& role) {
  const std::lock_guard lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  std::erase_if(idle_, [&](const Idle& idle) {
    return now - idle.since > kLongestIdleTime || has_spoken(idle.descriptor);
  });
  const auto found = std::ranges::find_if(idle_, [&](const Idle& idle) {
    return idle.role == role && idle.endpoint.uri == endpoint.uri &&
           idle.endpoint.password == endpoint.password;
  });
  if (found == idle_.end()) {
    // The new connection takes an old one's place, since a user's connections may be limited.
    const auto oldest = std::ranges::find(idle_, role, &Idle::role);
    if (oldest != idle_.end()) idle_.erase(oldest);
    return nullptr;
  }
  std::shared_ptr<void> handle = std::move(found->handle);
  idle_.erase(found);
  return handle;
}

void ConnectionPool::keep(Idle idle) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(idle));
  if (idle_.size() > capacity_) idle_.pop_front();
}

}  // namespace rowlift
