#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "connectors/clickhouse/client.h"

namespace rowlift::clickhouse {

// Shows other processes that this one lives. HTTP has no session to hold a lock, so a thread keeps
// a query of a known id asleep on the server, which ends it when the connection closes.
//
// This only decides who gives way. Ledger::confirm() is what keeps two writers apart.
class Heartbeat {
 public:
  explicit Heartbeat(const Address& address);
  ~Heartbeat();

 private:
  void keep_up();

  Http http_;
  std::mutex mutex_;
  std::condition_variable leaves_;
  bool leaving_ = false;
  std::thread thread_;
};

// Waits a few seconds for another process, and its last statement, to end. False if they do not.
bool wait_until_gone(Client& client, const std::string& process);

}  // namespace rowlift::clickhouse
