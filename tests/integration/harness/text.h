#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace rowlift::test {

using Strings = std::vector<std::string>;

// A separator at the very end opens no further piece, so an empty text has none.
Strings split(const std::string& text, const std::string& separator);
std::string join(const Strings& pieces, const std::string& separator);
std::string replace_all(std::string text, const std::string& from, const std::string& to);
bool contains(const std::string& text, const std::string& part);

std::string read_file(const std::filesystem::path& path);

// The value at a path such as "error/code": a string as it is, anything else as JSON, and
// "(absent)" when there is none or the text is not JSON.
std::string json_at(const std::string& json, const std::string& path);
std::string json_quote(const std::string& text);

// A name that no other test takes, in this process or in another on the same servers.
std::string unique_name(const std::string& prefix);

}  // namespace rowlift::test
