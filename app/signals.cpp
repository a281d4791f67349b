#include "signals.h"

#include <chrono>
#include <csignal>
#include <thread>

namespace rowlift::app {
namespace {

// How long servers get to cancel and roll back, before their connections are cut.
constexpr auto kPatience = std::chrono::seconds(5);
constexpr auto kInterval = std::chrono::milliseconds(500);

[[noreturn]] void watch(sigset_t signals, Cancellation& cancellation) {
  int signal = 0;
  sigwait(&signals, &signal);
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (;;) {
    cancellation.request(signal, std::chrono::steady_clock::now() > deadline);
    std::this_thread::sleep_for(kInterval);
  }
}

}  // namespace

Cancellation& watch_signals() {
  std::signal(SIGPIPE, SIG_IGN);  // A closed socket or pipe is reported where it is written to.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // nohup ignores it.
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // Never destroyed, since the thread may still be using it while the process exits.
  static Cancellation& cancellation = *new Cancellation;
  std::thread(watch, signals, std::ref(cancellation)).detach();
  return cancellation;
}

}  // namespace rowlift::app
