#include "mysql/address.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/text.h"

namespace rowlift::mysql {
namespace {

constexpr auto kNone = std::string_view::npos;

[[noreturn]] void refuse(const std::string& problem) {
  throw Error(ErrorCode::invalid_file, problem, "Write it as mysql://user@host:3306/database.");
}

std::string decoded(std::string_view text) {
  const auto plain = percent_decoded(text);
  if (!plain) refuse("it has a % that is not an escape such as %40");
  return *plain;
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

void parse_host(std::string_view text, Address& address) {
  const bool bracketed = text.starts_with('[');
  const size_t end = bracketed ? text.find(']') : 0;
  if (end == kNone) refuse("its IPv6 address has no closing bracket");
  const size_t colon = text.find(':', end);
  address.host = decoded(bracketed ? text.substr(1, end - 1) : text.substr(0, colon));
  if (colon == kNone) return;
  const int64_t port = parse_integer(text.substr(colon + 1)).value_or(0);
  if (port < 1 || port > 65535) refuse("its port is not a number from 1 to 65535");
  address.port = static_cast<unsigned>(port);
}

void parse_parameters(std::string_view text, Address& address) {
  std::optional<TlsMode> mode;
  for (std::string_view name : split(text, '&')) {
    const std::string value = decoded(cut_after(name, '='));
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
    } else if (!name.empty()) {
      refuse("it has a parameter other than ssl-mode, ssl-ca, ssl-cert, ssl-key and socket");
    }
  }
  address.tls = mode.value_or(address.ca.empty() ? TlsMode::preferred : TlsMode::verify_ca);
  if (address.tls == TlsMode::verify_ca && address.ca.empty())
    refuse("ssl-mode=VERIFY_CA needs ssl-ca");
}

}  // namespace

Address Address::parse(const std::string& uri) {
  Address address;
  std::string_view rest = std::string_view(uri).substr(uri.find("://") + 3);
  parse_parameters(cut_after(rest, '?'), address);
  address.database = decoded(cut_after(rest, '/'));
  if (const size_t at = rest.rfind('@'); at != kNone) {
    address.user = decoded(rest.substr(0, at));
    rest.remove_prefix(at + 1);
  }
  parse_host(rest, address);
  return address;
}

std::optional<std::string> check_uri(const Endpoint& endpoint) {
  return complaint_of([&] { Address::parse(endpoint.uri); });
}

}  // namespace rowlift::mysql
