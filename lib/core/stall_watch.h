#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace rowlift {

class Socket;

// Cuts a run's connections once no byte has moved on any of them for a while. Keep-alives cannot
// find a server or a proxy that has frozen, since its kernel still answers them.
class StallWatch {
 public:
  explicit StallWatch(int seconds);

  // Sockets call these themselves. The watch must outlive them.
  void add(Socket& socket);
  void remove(Socket& socket);

 private:
  void watch(const std::stop_token& stop);

  int seconds_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::vector<Socket*> sockets_;
  std::jthread thread_;
};

}  // namespace rowlift
