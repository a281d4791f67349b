#include "report/past_run.h"

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "core/error.h"
#include "report/json_line.h"

namespace rowlift {
namespace {

constexpr const char* kNameAReport =
    "Name the file that --report wrote, or a copy of a run's output.";

// The next value as a list, which holds null if there is no JSON there.
Json next_reports(std::istream& stream) {
  Json value;
  try {
    stream >> value;
  } catch (const Json::exception&) {
    value = nullptr;
  }
  return value.is_array() ? value : Json::array({value});
}

PastReport past_report(Json report) {
  const bool more_follow = report.contains("more_follow") && report["more_follow"] == true;
  report.erase("more_follow");
  const std::string line = json_line(report);
  const bool is_of_whole_file = report.contains("load_mode") && report["load_mode"].is_null();
  return {report["task"],
          report["status"],
          report["file"].is_string() ? report["file"].get<std::string>() : "",
          is_of_whole_file,
          more_follow,
          line};
}

}  // namespace

PastRun::PastRun(const std::string& name, const std::string& text) {
  std::istringstream stream(text);
  while (!(stream >> std::ws).eof()) {
    const std::streamoff start = stream.tellg();
    for (Json& report : next_reports(stream)) {
      if (!report.is_object() || !report["task"].is_string() || !report["status"].is_string()) {
        const auto line = std::count(text.begin(), text.begin() + start, '\n') + 1;
        throw Error(ErrorCode::usage,
                    "line " + std::to_string(line) + " of " + name + " is not a report",
                    kNameAReport);
      }
      reports_.push_back(past_report(report));
    }
  }
  if (reports_.empty()) throw Error(ErrorCode::usage, name + " holds no report", kNameAReport);
}

const PastReport* PastRun::of_task(const std::string& path, const std::string& task) const {
  return find(path, task, false);
}

const PastReport* PastRun::of_file(const std::string& path, const std::string& name) const {
  return find(path, name, true);
}

// Two files may each have a task of one name, and a retry may spell a file's folder another way.
const PastReport* PastRun::find(const std::string& path, const std::string& name,
                                bool whole) const {
  using Path = std::filesystem::path;
  const PastReport* exact = nullptr;
  const PastReport* likely = nullptr;
  for (const PastReport& report : reports_) {
    if (report.task != name || report.is_of_whole_file != whole) continue;
    if (report.file.empty() || report.file == path) exact = &report;
    if (Path(report.file).filename() == Path(path).filename()) likely = &report;
  }
  return exact != nullptr ? exact : likely;
}

}  // namespace rowlift
