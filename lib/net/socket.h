#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace rowlift {

class StallWatch;

// A second descriptor of a client library's socket. It stays valid for other threads even after the
// library closes its own.
class Socket {
 public:
  explicit Socket(int descriptor, StallWatch* watch = nullptr);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  int descriptor() const { return descriptor_; }
  // Finds a dead peer in about three minutes, where the system's default takes two hours.
  void keep_alive() const;
  // Makes every read and write fail at once, those under way too.
  void cut() const;

  // A number that changes when bytes move. For one thread.
  std::optional<uint64_t> traffic();
  void cut_for_stall(int seconds, bool for_readers);
  void throw_if_stalled() const;

 private:
  std::optional<uint64_t> count_wake_ups();

  int descriptor_;
  StallWatch* watch_;
  std::atomic<int> stalled_seconds_ = 0;
  std::atomic<bool> cut_for_readers_ = false;
  int poller_ = -1;
  uint64_t wake_ups_ = 0;
};

// Runs a request to a server that may never answer, and waits for it only briefly. `request` must
// own all that it uses. Returns whether it ended in time, and without an Error.
bool send_or_abandon(std::function<void()> request);

}  // namespace rowlift
