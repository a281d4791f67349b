#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "connectors/mysql/binlog/byte_reader.h"
#include "connectors/mysql/binlog/event_reader.h"
#include "connectors/mysql/connection.h"

namespace rowlift::binlog {

// A connection over which the server sends its binlog. The client libraries can only block, so a
// thread reads ahead, by a bounded amount.
class Dump {
 public:
  // The server drops an earlier reader with the same id. With zero it drops none, and hangs up at
  // the end of the log.
  Dump(const ConnectOptions& options, LogPlace from, uint32_t server_id);
  ~Dump();

  // It must not outlive the dump.
  Fetch fetch() {
    return [this](std::chrono::milliseconds patience) { return next(patience); };
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::optional<std::string_view> next(std::chrono::milliseconds patience);
  void refill(std::chrono::milliseconds patience);
  void receive(uint32_t server_id);
  // False once the dump is being closed.
  bool pass_on(std::string_view packet);
  [[noreturn]] void fail() const;

  mysql::Connection connection_;
  LogPlace from_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Buffer arrived_;  // Events, each after its size.
  std::exception_ptr failure_;
  bool closing_ = false;

  Buffer taken_;
  bool failure_is_due_ = false;
  ByteReader unread_{std::string_view()};
  Clock::time_point last_arrival_ = Clock::now();
  std::thread receiver_;
};

}  // namespace rowlift::binlog
