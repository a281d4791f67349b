#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rowlift {

// scheme://user@host:port/path?name=value, of one host, once its password has been taken out.
struct Uri {
  std::string scheme;  // In lower case.
  std::optional<std::string> user;
  std::string host;  // An IPv6 address has no brackets.
  std::optional<unsigned> port;
  std::string path;  // Without its first slash.
  std::vector<std::pair<std::string, std::string>> parameters;
  // All of those are decoded. These two are for HTTP requests, and stay escaped.
  std::string origin;     // Scheme, host and port.
  std::string base_path;  // Empty, or with a first slash and no last one.

  // Throws invalid_file with `hint`, and a message that quotes nothing of the URI.
  static Uri parse(std::string_view text, const std::string& hint);
};

std::string percent_encoded(std::string_view text);

}  // namespace rowlift
