#include "core/stall_watch.h"

#include "core/socket.h"

namespace rowlift {

StallWatch::StallWatch(int seconds)
    : seconds_(seconds), thread_([this](const std::stop_token& stop) { watch(stop); }) {}

void StallWatch::add(Socket& socket) {
  const std::lock_guard lock(mutex_);
  sockets_.push_back(&socket);
}

void StallWatch::remove(Socket& socket) {
  const std::lock_guard lock(mutex_);
  std::erase(sockets_, &socket);
}

void StallWatch::watch(const std::stop_token& stop) {
  constexpr int kLooksPerSecond = 4;
  constexpr std::chrono::milliseconds kInterval(1000 / kLooksPerSecond);
  std::unique_lock lock(mutex_);
  uint64_t moved_before = 0;
  int64_t silent_looks = 0;
  while (!wake_.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) {
    uint64_t moved = 0;
    bool sees_all = true;
    for (const Socket* socket : sockets_) {
      const std::optional<uint64_t> bytes = socket->bytes_moved();
      moved += bytes.value_or(0);
      sees_all = sees_all && bytes;
    }
    silent_looks = sees_all && moved == moved_before ? silent_looks + 1 : 0;
    moved_before = moved;
    if (silent_looks < int64_t{seconds_} * kLooksPerSecond) continue;
    for (Socket* socket : sockets_) socket->cut_for_stall(seconds_);
    silent_looks = 0;
  }
}

}  // namespace rowlift
