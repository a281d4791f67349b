#pragma once

#include <catch2/catch.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "config/task_file.h"

namespace rowlift {

// A private folder and environment in which a test writes task files and loads them.
class TaskFolder {
 public:
  TaskFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "rowlift-config-XXXXXX";
    REQUIRE(mkdtemp(pattern.data()) != nullptr);
    folder = pattern;
    options.schemes = {{.scheme = "postgres", .reads_in_parallel = true, .truncates = true},
                       {.scheme = "mysql", .backslash_escapes = true}};
    options.environment = [this](const std::string& name) -> std::optional<std::string> {
      if (!variables.contains(name)) return {};
      return variables.at(name);
    };
  }
  TaskFolder(const TaskFolder&) = delete;
  TaskFolder& operator=(const TaskFolder&) = delete;
  ~TaskFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  // Seven lines that name both ends, after the given top-level keys and before more source keys.
  static std::string task(const std::string& keys, const std::string& source = "table: orders",
                          const std::string& uri = "postgres://etl@db/shop") {
    return keys +
           "\ndestination:\n  uri: mysql://etl@dwh/sales\n  table: copy\nsource:\n  uri: " + uri +
           "\n  " + source + "\n";
  }

  void write(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
  }

  TaskFile load(const std::string& yaml) const {
    write("nightly.yaml", yaml);
    return load_task_file(folder / "nightly.yaml", options);
  }

  // One "line:column: message; hint" on each line.
  std::string problems(const std::string& yaml) const {
    const TaskFile file = load(yaml);
    CHECK((!file.tasks.empty() || file.pipeline) == file.problems.empty());
    std::string lines;
    for (const Problem& problem : file.problems) {
      lines += (lines.empty() ? "" : "\n") + problem.display().substr(problem.file.size() + 1);
    }
    return lines;
  }

  std::string only_problem(const std::string& yaml) const {
    std::string lines = problems(yaml);
    CAPTURE(yaml, lines);
    CHECK((!lines.empty() && lines.find('\n') == std::string::npos));
    return lines;
  }

  TaskSpec spec(const std::string& yaml) const {
    REQUIRE(problems(yaml) == "");
    return load(yaml).tasks.at(0);
  }

  std::filesystem::path folder;
  std::map<std::string, std::string> variables;
  LoadOptions options;
};

}  // namespace rowlift
