#pragma once

#include <filesystem>
#include <string>

#include "harness/outcome.h"
#include "harness/process.h"

namespace rowlift::test {

// A call of the program that may still be running.
class Call : public Process {
 public:
  using Process::Process;
  Outcome finish();
};

// A temporary folder in which the program runs.
class Workspace {
 public:
  Workspace();
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  // Returns `name`, which may lead through folders that do not exist yet.
  std::string write(const std::string& name, const std::string& content) const;
  std::string read(const std::string& name) const { return read_file(folder_ / name); }
  std::filesystem::path path(const std::string& name) const { return folder_ / name; }
  Strings files_ending(const std::string& suffix) const;

  // For every later call.
  void set_variable(const std::string& name, const std::string& value);

  // Runs bash, with `rowlift` and `rowlift_with_failure_points` on its path.
  Outcome shell(const std::string& script) const;
  Call launch(Strings arguments) const;
  Outcome rowlift(const Strings& arguments) const { return launch(arguments).finish(); }

 private:
  std::filesystem::path folder_;
  Strings variables_;
};

}  // namespace rowlift::test
