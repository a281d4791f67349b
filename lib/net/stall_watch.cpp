#include "net/stall_watch.h"

#include <algorithm>
#include <memory>

#include "net/socket.h"

namespace rowlift {

StallWatch::StallWatch(int seconds, std::function<void(int64_t)> on_silence)
    : seconds_(seconds),
      on_silence_(std::move(on_silence)),
      thread_([this](const std::stop_token& stop) { watch(stop); }) {}

void StallWatch::add(Socket& socket) {
  const std::lock_guard lock(mutex_);
  sockets_.push_back(&socket);
}

void StallWatch::remove(Socket& socket) {
  const std::lock_guard lock(mutex_);
  std::erase(sockets_, &socket);
}

void StallWatch::watch_readers(std::function<bool()> are_waiting) {
  const std::lock_guard lock(mutex_);
  are_waiting_ = std::move(are_waiting);
}

std::optional<uint64_t> StallWatch::traffic() {
  if (sockets_.empty()) return {};
  uint64_t sum = 0;
  for (Socket* socket : sockets_) {
    const std::optional<uint64_t> count = socket->traffic();
    if (!count) return {};
    sum += *count;
  }
  return sum;
}

bool StallWatch::readers_are_waiting() const {
  if (!are_waiting_) return false;
  const auto answer = std::make_shared<bool>(false);
  return send_or_abandon([answer, ask = are_waiting_] { *answer = ask(); }) && *answer;
}

void StallWatch::watch(const std::stop_token& stop) {
  constexpr int kLooksPerSecond = 4;
  constexpr std::chrono::milliseconds kInterval(1000 / kLooksPerSecond);
  const int between_reports = std::clamp(seconds_ / 4, 1, 60);
  const int readers_patience = std::max(seconds_ / 20, 1);
  const int between_questions = std::max(readers_patience / 12, 1);
  std::unique_lock lock(mutex_);
  std::optional<uint64_t> before;
  int64_t silent_looks = 0;
  while (!wake_.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) {
    const std::optional<uint64_t> now = traffic();
    silent_looks = now && now == before ? silent_looks + 1 : 0;
    before = now;
    if (silent_looks == 0 || silent_looks % kLooksPerSecond != 0) continue;

    const auto silence = static_cast<int>(silent_looks / kLooksPerSecond);
    const bool is_over = silence >= seconds_;
    const bool asks =
        silence >= readers_patience && (silence - readers_patience) % between_questions == 0;
    if (is_over || (asks && readers_are_waiting() && traffic() == before)) {
      for (Socket* socket : sockets_) socket->cut_for_stall(silence, !is_over);
      silent_looks = 0;
    } else if (on_silence_ && silence % between_reports == 0) {
      on_silence_(silence);
    }
  }
}

}  // namespace rowlift
