#include "connectors/mysql/address.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/text.h"
#include "net/uri.h"

namespace rowlift::mysql {
namespace {

constexpr const char* kAddressHint = "Write it as mysql://user@host:3306/database.";

[[noreturn]] void refuse(const std::string& problem) {
  throw Error(ErrorCode::invalid_file, problem, kAddressHint);
}

TlsMode parse_tls_mode(const std::string& text) {
  constexpr std::array<std::string_view, 5> kNames = {"disabled", "preferred", "required",
                                                      "verify_ca", "verify_identity"};
  std::string name = to_lower(text);
  std::ranges::replace(name, '-', '_');
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end())
    refuse("ssl-mode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY");
  return static_cast<TlsMode>(found - kNames.begin());
}

void read_parameters(const Uri& uri, Address& address) {
  std::optional<TlsMode> mode;
  for (const auto& [name, value] : uri.parameters) {
    if (name == "ssl-mode") {
      mode = parse_tls_mode(value);
    } else if (name == "ssl-ca") {
      address.ca = value;
    } else if (name == "ssl-cert") {
      address.certificate = value;
    } else if (name == "ssl-key") {
      address.key = value;
    } else if (name == "socket") {
      address.socket = value;
    } else {
      refuse("it has a parameter other than ssl-mode, ssl-ca, ssl-cert, ssl-key and socket");
    }
  }
  address.tls = mode.value_or(address.ca.empty() ? TlsMode::preferred : TlsMode::verify_ca);
  if (address.tls == TlsMode::verify_ca && address.ca.empty())
    refuse("ssl-mode=VERIFY_CA needs ssl-ca");
}

}  // namespace

Address Address::parse(const std::string& uri) {
  const Uri parts = Uri::parse(uri, kAddressHint);
  Address address{.user = parts.user.value_or(""), .host = parts.host, .database = parts.path};
  if (parts.port) address.port = *parts.port;
  read_parameters(parts, address);
  return address;
}

std::optional<std::string> check_uri(const Endpoint& endpoint) {
  return complaint_of([&] { Address::parse(endpoint.uri); });
}

}  // namespace rowlift::mysql
