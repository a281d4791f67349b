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

  std::optional<uint64_t> bytes_moved() const;  // Known only of TCP.
  void cut_for_stall(int seconds);
  void throw_if_stalled() const;

 private:
  int descriptor_;
  StallWatch* watch_;
  std::atomic<int> stalled_seconds_ = 0;
};

// Runs a request to a server that may never answer, and waits for it only briefly. `request` must
// own all that it uses. Returns whether it ended in time, and without an Error.
bool send_or_abandon(std::function<void()> request);

}  // namespace rowlift
