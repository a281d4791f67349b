#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "harness/database.h"
#include "harness/local_port.h"

namespace rowlift::test {

struct MysqlPacket {
  bool is_reply = false;
  int number = 0;  // In its exchange. The server's greeting is 0, as is each command.
  std::string body;
};

// Stands in front of a MySQL server, records what clients send, and lets a test edit the packets.
// It cannot pass TLS on, so its greeting offers none.
class MysqlProxy {
 public:
  // `edit` runs in the proxy's threads, one call at a time.
  explicit MysqlProxy(const Database& database, std::function<void(MysqlPacket&)> edit = {});

  std::string uri() const { return uri({database_.server().user, database_.server().password}); }
  std::string uri(const User& user) const;
  // The bodies of the clients' packets, before any edit.
  Strings sent();

 private:
  void relay(const std::stop_token& stop, int client);
  void inspect(MysqlPacket& packet);

  const Database& database_;
  std::function<void(MysqlPacket&)> edit_;
  LocalPort port_;
  std::mutex mutex_;
  Strings sent_;
  std::jthread listener_;
};

}  // namespace rowlift::test
