#include "iceberg/address.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "http/url.h"

namespace rowlift::iceberg {
namespace {

[[noreturn]] void refuse_address(const std::string& problem) {
  throw Error(ErrorCode::invalid_file, problem, "Write it as https://host:port/path.");
}

}  // namespace

Address Address::parse(const std::string& uri) {
  const size_t start = uri.find("://") + 3;
  const std::string scheme = to_lower(uri.substr(0, start));
  std::string_view host = std::string_view(uri).substr(start);
  const std::string_view parameters = cut_after(host, '?');
  if (std::ranges::any_of(host, [](unsigned char c) { return c <= ' ' || c == '#' || c > '~'; })) {
    refuse_address("it has a character that must be escaped, as a space is by %20");
  }
  std::string_view path = cut_after(host, '/');
  while (path.ends_with('/')) path.remove_suffix(1);
  if (host.find('@') != std::string_view::npos) {
    refuse_address("an Iceberg catalog takes no user there, but sink.token or sink.clientId");
  }
  if (const auto problem = http::check_host(host)) refuse_address(*problem);

  Address address{scheme + std::string(host), path.empty() ? "" : "/" + std::string(path)};
  for (std::string_view name : split(parameters, '&')) {
    if (name.empty()) continue;
    const std::optional<std::string> value = percent_decoded(cut_after(name, '='));
    if (name != "ssl-ca") refuse_address("it has a parameter other than ssl-ca");
    if (scheme != "https://") refuse_address("ssl-ca needs https://");
    if (!value) refuse_address("it has a % that is not an escape such as %40");
    address.ca = *value;
  }
  return address;
}

std::string Address::host() const {
  const std::string named = origin.substr(origin.find("://") + 3);
  const bool usual_port = named.ends_with(origin.starts_with("https") ? ":443" : ":80");
  return usual_port ? named.substr(0, named.rfind(':')) : named;
}

}  // namespace rowlift::iceberg
