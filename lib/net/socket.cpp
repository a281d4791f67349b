#include "net/socket.h"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <future>

#include "core/error.h"
#include "net/stall_watch.h"

namespace rowlift {

Socket::Socket(int descriptor, StallWatch* watch)
    : descriptor_(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)), watch_(watch) {
  if (watch_ != nullptr) watch_->add(*this);
}

Socket::~Socket() {
  if (watch_ != nullptr) watch_->remove(*this);
  if (poller_ >= 0) close(poller_);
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

void Socket::cut() const {
  // Closing then resets the link. A server that is waiting to send would not notice a plain close,
  // and would keep its locks.
  const linger reset{.l_onoff = 1, .l_linger = 0};
  setsockopt(descriptor_, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  shutdown(descriptor_, SHUT_RDWR);
}

std::optional<uint64_t> Socket::traffic() {
  tcp_info info{};
  socklen_t size = sizeof info;
  getsockopt(descriptor_, IPPROTO_TCP, TCP_INFO, &info, &size);
  const uint64_t moved = info.tcpi_bytes_acked + info.tcpi_bytes_received;
  // A unix socket has no counters. Some sandboxes have them, but count nothing.
  return moved > 0 ? moved : count_wake_ups();
}

// The kernel wakes a socket's pollers whenever bytes arrive or the peer takes some. An
// edge-triggered one reports that once, even if the client has since read the bytes.
std::optional<uint64_t> Socket::count_wake_ups() {
  epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLET};
  if (poller_ < 0) {
    poller_ = epoll_create1(EPOLL_CLOEXEC);
    epoll_ctl(poller_, EPOLL_CTL_ADD, descriptor_, &event);
  }
  if (epoll_wait(poller_, &event, 1, 0) > 0) ++wake_ups_;
  return wake_ups_ > 0 ? std::optional(wake_ups_) : std::nullopt;
}

void Socket::cut_for_stall(int seconds, bool for_readers) {
  cut_for_readers_ = for_readers;
  stalled_seconds_ = seconds;
  cut();
}

void Socket::throw_if_stalled() const {
  if (stalled_seconds_ == 0) return;
  if (cut_for_readers_) {
    throw Error(ErrorCode::connection_lost,
                "the source sent nothing for " + std::to_string(stalled_seconds_) +
                    " seconds, while readers of the destination were waiting for the run",
                "Check the source and the network. If its query needs such pauses, set "
                "clear_with: delete, which lets readers in, or raise stall_timeout_seconds.");
  }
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
