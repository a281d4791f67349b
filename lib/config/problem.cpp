#include "config/problem.h"

#include <algorithm>

namespace rowlift {

std::string Problem::display() const {
  std::string text = file;
  if (line > 0) text += ":" + std::to_string(line) + ":" + std::to_string(column);
  if (line == config::kInOverride.line) text += ": --set";
  text += ": " + message;
  if (!hint.empty()) text += "; " + hint;
  return text;
}

namespace config {

void Problems::add(Position at, std::string message, std::string hint, ErrorCode code) {
  // Every task of a list meets the faults of the keys that it inherits.
  if (!seen_.emplace(at.line, at.column, message).second) return;
  found_.push_back({file_, at.line, at.column, std::move(message), std::move(hint), code});
}

std::vector<Problem> Problems::in_file_order() const {
  std::vector<Problem> sorted = found_;
  std::stable_sort(sorted.begin(), sorted.end(), [](const Problem& a, const Problem& b) {
    return std::pair(a.line, a.column) < std::pair(b.line, b.column);
  });
  return sorted;
}

void refuse(const std::string& cause, std::string hint) {
  throw Error(ErrorCode::invalid_file, cause, std::move(hint));
}

}  // namespace config
}  // namespace rowlift
