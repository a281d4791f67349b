#include "connectors/clickhouse/address.h"

#include "core/error.h"
#include "net/uri.h"

namespace rowlift::clickhouse {
namespace {

constexpr const char* kAddressHint = "Write it as http://user@host:8123/database.";

[[noreturn]] void refuse(const std::string& problem) {
  throw Error(ErrorCode::invalid_file, problem, kAddressHint);
}

}  // namespace

Address Address::parse(const Endpoint& endpoint) {
  if (endpoint.scheme != "http" && endpoint.scheme != "https") {
    refuse("ClickHouse is reached over HTTP, so it must start with http:// or https://");
  }
  const Uri uri = Uri::parse(endpoint.uri, kAddressHint);
  if (uri.host.empty()) refuse("it names no host");
  Address address{
      .origin = uri.origin, .password = endpoint.password.value_or(""), .database = uri.path};
  if (const std::string user = uri.user.value_or(""); !user.empty()) address.user = user;
  for (const auto& [name, value] : uri.parameters) {
    if (name == "database") {
      address.database = value;
    } else if (name == "ssl-ca") {
      if (endpoint.scheme != "https") refuse("ssl-ca needs https://");
      address.ca = value;
    } else {
      refuse("it has a parameter other than database and ssl-ca");
    }
  }
  return address;
}

}  // namespace rowlift::clickhouse
