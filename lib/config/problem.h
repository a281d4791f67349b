#pragma once

#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "core/error.h"

namespace rowlift {

// One thing wrong with a file. Lines and columns count from 1; 0 means the file as a whole.
struct Problem {
  std::string file;
  int line = 0;
  int column = 0;
  std::string message;
  std::string hint;
  ErrorCode code = ErrorCode::invalid_file;

  std::string display() const;  // "file:line:column: message; hint"
};

namespace config {

struct Position {
  int line = 0;
  int column = 0;
};

inline constexpr Position kInOverride{-1, 0};  // On the command line, after --set.

// Collects the problems of one file.
class Problems {
 public:
  explicit Problems(std::string file) : file_(std::move(file)) {}

  void add(Position at, std::string message, std::string hint,
           ErrorCode code = ErrorCode::invalid_file);
  bool empty() const { return found_.empty(); }
  std::vector<Problem> in_file_order() const;

 private:
  std::string file_;
  std::vector<Problem> found_;
  std::set<std::tuple<int, int, std::string>> seen_;
};

// Refuses a value. The cause is worded to follow the value's name: "is empty".
[[noreturn]] void refuse(const std::string& cause, std::string hint);

}  // namespace config
}  // namespace rowlift
