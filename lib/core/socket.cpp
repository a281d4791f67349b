#include "core/socket.h"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <future>

#include "core/error.h"
#include "core/stall_watch.h"

namespace rowlift {

Socket::Socket(int descriptor, StallWatch* watch)
    : descriptor_(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)), watch_(watch) {
  if (watch_ != nullptr) watch_->add(*this);
}

Socket::~Socket() {
  if (watch_ != nullptr) watch_->remove(*this);
  close(descriptor_);
}

void Socket::keep_alive() const {
  const auto set = [this](int level, int option, int value) {
    setsockopt(descriptor_, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 60);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
}

void Socket::cut() const { shutdown(descriptor_, SHUT_RDWR); }

std::optional<uint64_t> Socket::bytes_moved() const {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(descriptor_, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return {};
  const uint64_t moved = info.tcpi_bytes_acked + info.tcpi_bytes_received;
  // Some sandboxes answer, but count nothing.
  return moved > 0 ? std::optional(moved) : std::nullopt;
}

void Socket::cut_for_stall(int seconds) {
  stalled_seconds_ = seconds;
  cut();
}

void Socket::throw_if_stalled() const {
  if (stalled_seconds_ == 0) return;
  throw Error(
      ErrorCode::connection_lost,
      "neither server sent or took a byte for " + std::to_string(stalled_seconds_) + " seconds",
      "Check the servers and the network. If one statement needs that long, raise "
      "stall_timeout_seconds.");
}

bool send_or_abandon(std::function<void()> request) {
  std::packaged_task<void()> task(std::move(request));
  std::future<void> done = task.get_future();
  std::thread(std::move(task)).detach();
  if (done.wait_for(std::chrono::seconds(2)) != std::future_status::ready) return false;
  try {
    done.get();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace rowlift
