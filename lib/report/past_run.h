#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace rowlift {

// The status of each task in a file of reports; of several reports, the last. Throws `usage`.
std::map<std::string, std::string> read_statuses(const std::filesystem::path& path);

}  // namespace rowlift
