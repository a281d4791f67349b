#pragma once

#include <string>

namespace rowlift::iceberg {

// The parts of http(s)://host:port/path?ssl-ca=FILE.
struct Address {
  std::string origin;  // Scheme, host and port.
  std::string path;    // Escaped, with no closing slash.
  std::string ca;      // Empty for the system's authorities.

  // Throws invalid_file, with a message that does not quote the URI.
  static Address parse(const std::string& uri);

  std::string host() const;  // As the Host header has it.
};

}  // namespace rowlift::iceberg
