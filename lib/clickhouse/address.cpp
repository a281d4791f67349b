#include "clickhouse/address.h"

#include "core/error.h"
#include "core/text.h"
#include "http/url.h"

namespace rowlift::clickhouse {
namespace {

constexpr auto kNone = std::string_view::npos;

[[noreturn]] void refuse(const std::string& problem) {
  throw Error(ErrorCode::invalid_file, problem, "Write it as http://user@host:8123/database.");
}

std::string decoded(std::string_view text) {
  const auto plain = percent_decoded(text);
  if (!plain) refuse("it has a % that is not an escape such as %40");
  return *plain;
}

}  // namespace

Address Address::parse(const Endpoint& endpoint) {
  if (endpoint.scheme != "http" && endpoint.scheme != "https") {
    refuse("ClickHouse is reached over HTTP, so it must start with http:// or https://");
  }
  Address address;
  address.password = endpoint.password.value_or("");
  std::string_view rest = std::string_view(endpoint.uri).substr(endpoint.uri.find("://") + 3);
  const std::string_view parameters = cut_after(rest, '?');
  address.database = decoded(cut_after(rest, '/'));
  if (const size_t at = rest.rfind('@'); at != kNone) {
    if (at > 0) address.user = decoded(rest.substr(0, at));
    rest.remove_prefix(at + 1);
  }
  if (const auto problem = http::check_host(rest)) refuse(*problem);
  address.origin = endpoint.scheme + "://" + std::string(rest);

  for (std::string_view name : split(parameters, '&')) {
    const std::string value = decoded(cut_after(name, '='));
    if (name == "database") {
      address.database = value;
    } else if (name == "ssl-ca") {
      if (endpoint.scheme != "https") refuse("ssl-ca needs https://");
      address.ca = value;
    } else if (!name.empty()) {
      refuse("it has a parameter other than database and ssl-ca");
    }
  }
  return address;
}

}  // namespace rowlift::clickhouse
