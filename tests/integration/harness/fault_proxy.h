#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <thread>

#include "harness/database.h"
#include "harness/local_port.h"

namespace rowlift::test {

// A step of the protocol: one party starts to speak. They count from 1, over all connections.
struct Step {
  bool is_reply = false;
  std::string_view request;  // The start of the one that is being sent or answered.

  bool is_commit() const;
};

enum class Harm {
  cut,      // The step is lost and its connection closed.
  freeze,   // The step is lost and its connection stays open, and silent.
  suspend,  // Nothing passes on any connection until resume().
};

// A proxy in front of a database that does harm once, at the first step that `strikes` chooses.
class FaultProxy {
 public:
  FaultProxy(const Database& database, Harm harm, std::function<bool(const Step&)> strikes = {});

  // Starts afresh, and strikes at the step of this number; at none for 0.
  void aim_at(int step);

  std::string uri() const { return uri_; }
  int steps() const { return steps_; }
  bool has_struck() const { return has_struck_; }
  void resume() { resumed_ = true; }

 private:
  struct Link;

  void relay(const std::stop_token& stop, int server_port);
  void pass(Link& link, bool is_reply, const std::stop_token& stop);

  Harm harm_;
  std::function<bool(const Step&)> strikes_;
  LocalPort port_;
  std::string uri_;
  std::atomic<int> steps_ = 0;
  std::atomic<int> aim_ = 0;
  std::atomic<bool> has_struck_ = false;
  std::atomic<bool> resumed_ = false;
  std::jthread thread_;
};

}  // namespace rowlift::test
