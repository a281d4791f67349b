#pragma once

#include <optional>
#include <string>

#include "harness/process.h"
#include "harness/server.h"

namespace rowlift::test {

// A superuser's connection through the server's own client, psql or mariadb.
//
// One text of SQL serves every engine: times are in UTC, "double quotes" hold a name, a backslash
// is an ordinary character, || concatenates, and these words stand for the engine's own types:
//   $datetime (no zone, microseconds)   $instant (zoned, microseconds)   $longtext   $bytes
class Session {
 public:
  Session(const Server& server, const std::string& database);

  // Runs statements and returns their rows as "1|a; 2|NULL". Throws if the server refuses one.
  std::string run(const std::string& sql);
  long number(const std::string& sql) { return std::stol(run(sql)); }

  void reconnect();

  const Server& server() const { return server_; }
  bool is_postgres() const { return server_.is_postgres(); }
  std::string pick(const std::string& for_postgres, const std::string& for_mysql) const {
    return is_postgres() ? for_postgres : for_mysql;
  }

 private:
  std::string in_dialect(std::string sql) const;

  Server server_;
  std::string database_;
  std::optional<Process> client_;
};

}  // namespace rowlift::test
