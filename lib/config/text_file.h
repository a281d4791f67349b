#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace rowlift::config {

inline constexpr std::string_view kStandardInput = "-";

// Reads a file as an editor would show it: UTF-16 with a byte-order mark becomes UTF-8, the mark
// goes, and every line ends in "\n". Throws Error, worded to follow the file's name.
std::string read_text_file(const std::filesystem::path& path, size_t most_megabytes = 1);

}  // namespace rowlift::config
