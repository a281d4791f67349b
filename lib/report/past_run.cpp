#include "report/past_run.h"

#include <fstream>

#include "core/error.h"
#include "core/text.h"
#include "report/json_line.h"

namespace rowlift {

std::map<std::string, std::string> read_statuses(const std::filesystem::path& path) {
  const std::string hint = "Name the file that --report wrote, or a copy of a run's output.";
  std::ifstream file(path);
  std::map<std::string, std::string> statuses;
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    ++number;
    if (trim(line).empty()) continue;
    Json report = Json::parse(line, nullptr, false);
    if (!report.is_object() || !report["task"].is_string() || !report["status"].is_string()) {
      throw Error(ErrorCode::usage,
                  "line " + std::to_string(number) + " of " + path.string() + " is not a report",
                  hint);
    }
    statuses[report["task"]] = report["status"];
  }
  if (statuses.empty()) {
    throw Error(ErrorCode::usage, path.string() + " cannot be read, or holds no report", hint);
  }
  return statuses;
}

}  // namespace rowlift
