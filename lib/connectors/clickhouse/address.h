#pragma once

#include <string>

#include "core/endpoint.h"

namespace rowlift::clickhouse {

// The parts of http(s)://user@host:port/database?ssl-ca=FILE.
struct Address {
  std::string origin;  // Scheme, host and port.
  std::string user = "default";
  std::string password;
  std::string database;  // Empty for the user's default.
  std::string ca;        // Empty for the system's authorities.

  // Throws invalid_file, with a message that does not quote the URI.
  static Address parse(const Endpoint& endpoint);
};

}  // namespace rowlift::clickhouse
