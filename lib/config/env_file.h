#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace rowlift::config {

// Reads lines of NAME=value. Throws invalid_file, quoting nothing from the file.
std::map<std::string, std::string> read_env_file(const std::filesystem::path& path);

}  // namespace rowlift::config
