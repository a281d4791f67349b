#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rowlift::http {

// Says what is wrong with a URI's host[:port], without quoting it.
std::optional<std::string> check_host(std::string_view text);

}  // namespace rowlift::http
