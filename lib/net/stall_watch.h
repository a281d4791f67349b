#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace rowlift {

class Socket;

// Cuts a run's connections once no byte has moved on any of them for a while. Keep-alives cannot
// find a server or a proxy that has frozen, since its kernel still answers them.
class StallWatch {
 public:
  // `on_silence` is called from the watch's thread for each minute of silence, or for each quarter
  // of `seconds` if that is less.
  explicit StallWatch(int seconds, std::function<void(int64_t silent_seconds)> on_silence = {});

  // Sockets call these themselves. The watch must outlive them.
  void add(Socket& socket);
  void remove(Socket& socket);

  // The connections are cut after a twentieth of the time if `are_waiting` says that the run keeps
  // readers out of a table. It must own all that it uses. An empty function ends this.
  void watch_readers(std::function<bool()> are_waiting);

 private:
  void watch(const std::stop_token& stop);
  std::optional<uint64_t> traffic();  // Nothing unless every socket's is known.
  bool readers_are_waiting() const;

  int seconds_;
  std::function<void(int64_t)> on_silence_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::vector<Socket*> sockets_;
  std::function<bool()> are_waiting_;
  std::jthread thread_;
};

}  // namespace rowlift
