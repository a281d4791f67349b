#include "net/uri.h"

#include <uriparser/Uri.h>

#include <memory>

#include "core/error.h"
#include "core/text.h"

namespace rowlift {
namespace {

// People type a database's name or a file's path as it is, with spaces, accents and all.
std::string with_escapes(std::string_view text) {
  const size_t path = text.find_first_of("/?", text.find("//") + 2);
  std::string escaped;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const std::string_view forbidden = at < path ? "\"#<>\\^`{|}" : "\"#<>\\^`{|}[]";
    const bool is_allowed = byte > ' ' && byte <= '~' && forbidden.find(text[at]) == forbidden.npos;
    escaped += is_allowed ? std::string(1, text[at]) : "%" + to_hex(text.substr(at, 1));
  }
  return escaped;
}

std::string_view view_of(const UriTextRangeA& range) { return {range.first, range.afterLast}; }

}  // namespace

Uri Uri::parse(std::string_view text, const std::string& hint) {
  const auto require = [&](bool holds, const char* problem) {
    if (!holds) throw Error(ErrorCode::invalid_file, problem, hint);
  };
  require(percent_decoded(text).has_value(), "it has a % that is not an escape such as %40");
  const std::string escaped = with_escapes(text);
  UriUriA parts;
  require(uriParseSingleUriA(&parts, escaped.c_str(), nullptr) == URI_SUCCESS,
          "its host or port is not valid; an IPv6 address stands in square brackets");
  const std::unique_ptr<UriUriA, void (*)(UriUriA*)> owner(&parts, uriFreeUriMembersA);
  const auto decoded = [](std::string_view part) { return percent_decoded(part).value(); };

  Uri uri{.scheme = to_lower(view_of(parts.scheme)), .host = decoded(view_of(parts.hostText))};
  if (parts.userInfo.first != nullptr) uri.user = decoded(view_of(parts.userInfo));
  const std::string host(view_of(parts.hostText));
  uri.origin = uri.scheme + "://" + (parts.hostData.ip6 != nullptr ? "[" + host + "]" : host);
  if (parts.portText.first != nullptr) {
    const int64_t port = parse_integer(view_of(parts.portText)).value_or(0);
    require(port >= 1 && port <= 65535, "its port is not a number from 1 to 65535");
    uri.port = static_cast<unsigned>(port);
    uri.origin += ":" + std::to_string(port);
  }
  for (const UriPathSegmentA* segment = parts.pathHead; segment != nullptr; segment = segment->next)
    uri.base_path += "/" + std::string(view_of(segment->text));
  if (!uri.base_path.empty()) uri.path = decoded(uri.base_path.substr(1));
  while (uri.base_path.ends_with('/')) uri.base_path.pop_back();
  for (std::string_view name : split(view_of(parts.query), '&')) {
    const std::string_view value = cut_after(name, '=');
    if (!name.empty()) uri.parameters.emplace_back(decoded(name), decoded(value));
  }
  return uri;
}

std::string percent_encoded(std::string_view text) {
  std::string encoded(3 * text.size() + 1, '\0');
  const char* end = uriEscapeExA(text.begin(), text.end(), encoded.data(), URI_FALSE, URI_FALSE);
  return encoded.substr(0, static_cast<size_t>(end - encoded.data()));
}

}  // namespace rowlift
