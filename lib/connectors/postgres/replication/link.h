#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "connectors/postgres/connection.h"

namespace rowlift::postgres {

// A connection in logical replication mode.
class ReplicationLink {
 public:
  struct ExportedSnapshot {
    uint64_t lsn = 0;  // It shows the transactions that committed before this.
    std::string name;  // Valid while the link is left alone.
  };

  // A message of the output plugin; or, with no `data`, word that the log was read up to `lsn`.
  struct Message {
    uint64_t lsn = 0;
    std::string_view data;  // Valid until the next receive().
  };

  explicit ReplicationLink(const ConnectOptions& options);

  // Waits for the transactions that are under way.
  ExportedSnapshot export_snapshot();

  // The slot and its publication have the same name.
  void start(const std::string& slot, uint64_t lsn);
  std::optional<Message> receive();               // Nothing if none has arrived.
  bool wait(std::chrono::milliseconds patience);  // Whether something has.
  void acknowledge(uint64_t lsn);

 private:
  struct Free {
    void operator()(char* bytes) const { PQfreemem(bytes); }
  };

  int take_frame();
  void send_status();

  Connection connection_;
  std::unique_ptr<char, Free> frame_;
  uint64_t received_ = 0;
  uint64_t acknowledged_ = 0;
};

}  // namespace rowlift::postgres
