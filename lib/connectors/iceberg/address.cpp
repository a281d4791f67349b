#include "connectors/iceberg/address.h"

#include "core/error.h"
#include "net/uri.h"

namespace rowlift::iceberg {
namespace {

constexpr const char* kAddressHint = "Write it as https://host:port/path.";

[[noreturn]] void refuse_address(const std::string& problem) {
  throw Error(ErrorCode::invalid_file, problem, kAddressHint);
}

}  // namespace

Address Address::parse(const std::string& uri) {
  const Uri parts = Uri::parse(uri, kAddressHint);
  if (parts.user)
    refuse_address("an Iceberg catalog takes no user there, but sink.token or sink.clientId");
  if (parts.host.empty()) refuse_address("it names no host");
  Address address{parts.origin, parts.base_path};
  for (const auto& [name, value] : parts.parameters) {
    if (name != "ssl-ca") refuse_address("it has a parameter other than ssl-ca");
    if (parts.scheme != "https") refuse_address("ssl-ca needs https://");
    address.ca = value;
  }
  return address;
}

std::string Address::host() const {
  const std::string named = origin.substr(origin.find("://") + 3);
  const bool usual_port = named.ends_with(origin.starts_with("https") ? ":443" : ":80");
  return usual_port ? named.substr(0, named.rfind(':')) : named;
}

}  // namespace rowlift::iceberg
