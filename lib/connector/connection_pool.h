#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "connector/source.h"
#include "net/socket.h"

namespace rowlift {

// Keeps a client library's connections from one task to the next, which saves a TLS handshake and
// a login for each. A `Handle` is the std::unique_ptr that owns one. Any thread may use the pool.
class ConnectionPool {
 public:
  explicit ConnectionPool(size_t capacity) : capacity_(capacity) {}

  // An idle connection that was made with the same endpoint and role, or else an empty handle.
  template <typename Handle>
  Handle take(const Endpoint& endpoint, const std::string& role) {
    const auto idle = std::static_pointer_cast<Handle>(take_idle(endpoint, role));
    return idle ? std::move(*idle) : Handle();
  }

  // Keeps the connection if `reset` soon returns true, having put its session back as a login
  // leaves it. Call it from a destructor: it closes the connection of a run that is failing.
  template <typename Handle>
  void give_back(const ConnectOptions& options, const std::string& role, Handle handle,
                 int descriptor, bool (*reset)(typename Handle::pointer)) {
    if (std::uncaught_exceptions() > 0 || options.cancellation->signal() != 0) return;
    const auto owner = std::make_shared<Handle>(std::move(handle));
    const auto is_fresh = std::make_shared<bool>(false);
    if (send_or_abandon([=] { *is_fresh = reset(owner->get()); }) && *is_fresh)
      keep({options.endpoint, role, owner, descriptor, std::chrono::steady_clock::now()});
  }

 private:
  struct Idle {
    Endpoint endpoint;
    std::string role;
    std::shared_ptr<void> handle;
    int descriptor = -1;
    std::chrono::steady_clock::time_point since;
  };

  std::shared_ptr<void> take_idle(const Endpoint& endpoint, const std::string& role);
  void keep(Idle idle);

  size_t capacity_;
  std::mutex mutex_;
  std::deque<Idle> idle_;  // Oldest first.
};

}  // namespace rowlift
