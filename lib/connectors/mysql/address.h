#pragma once

#include <optional>
#include <string>

#include "core/endpoint.h"

namespace rowlift::mysql {

enum class TlsMode { disabled, preferred, required, verify_ca, verify_identity };

// The parts of mysql://user@host:port/database?name=value, decoded.
struct Address {
  std::string user;
  std::string host;
  unsigned port = 3306;
  std::string database;
  std::string socket;
  TlsMode tls = TlsMode::preferred;
  std::string ca;
  std::string certificate;
  std::string key;

  // Throws an Error whose message quotes nothing of the URI.
  static Address parse(const std::string& uri);
};

std::optional<std::string> check_uri(const Endpoint& endpoint);

}  // namespace rowlift::mysql
