#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace rowlift::config {

inline constexpr std::string_view kStandardInput = "-";

// Reads a file of at most 1 MB as an editor would show it: UTF-16 becomes UTF-8, a byte-order mark
// goes, and every line ends in "\n". Throws Error, worded to follow the file's name.
std::string read_text_file(const std::filesystem::path& path);

// The offset of the first byte that is not UTF-8, or npos.
size_t find_invalid_utf8(std::string_view text);

}  // namespace rowlift::config
