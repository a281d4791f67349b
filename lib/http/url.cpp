#include "http/url.h"

#include "core/text.h"

namespace rowlift::http {

std::optional<std::string> check_host(std::string_view text) {
  constexpr auto kNone = std::string_view::npos;
  const size_t end = text.starts_with('[') ? text.find(']') : 0;
  if (end == kNone) return "its IPv6 address has no closing bracket";
  const size_t colon = text.find(':', end);
  if (text.empty() || colon == 0) return "it names no host";
  if (colon == kNone) return {};
  const int64_t port = parse_integer(text.substr(colon + 1)).value_or(0);
  if (port < 1 || port > 65535) return "its port is not a number from 1 to 65535";
  return {};
}

}  // namespace rowlift::http
