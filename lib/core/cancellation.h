#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <mutex>

namespace rowlift {

// Asks work in other threads to stop. Every member may be called from any thread.
class Cancellation {
 public:
  // Told how to stop: by cancelling a statement or, when that did not help, by cutting the link.
  using Handler = std::function<void(bool cut)>;

  // Keeps a handler registered while it lives.
  class Subscription {
   public:
    Subscription(Cancellation& owner, Handler handler);
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;
    ~Subscription();

   private:
    Cancellation& owner_;
    std::list<Handler>::iterator place_;
  };

  // May be repeated: a cancel that falls between two statements does nothing on the server.
  void request(int signal, bool cut);

  int signal() const { return signal_; }  // Zero until requested.
  void throw_if_requested() const;
  // Ends early on a request.
  void sleep_for(std::chrono::milliseconds length) const;

 private:
  std::atomic<int> signal_ = 0;
  std::mutex mutex_;
  std::list<Handler> handlers_;
};

}  // namespace rowlift
