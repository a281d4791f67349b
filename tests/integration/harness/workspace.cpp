#include "harness/workspace.h"

#include <fstream>

namespace rowlift::test {

namespace fs = std::filesystem;

Outcome Call::finish() {
  const Exit exit = wait();
  return {exit.status, take_output(), take_errors(), exit.peak_memory_mb};
}

Workspace::Workspace() : folder_(fs::temp_directory_path() / unique_name("rowlift_test")) {
  fs::create_directory(folder_);
  // No test needs the system's certificates, and parsing them takes longer than most runs.
  set_variable("SSL_CERT_FILE", "/dev/null");
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Workspace::write(const std::string& name, const std::string& content) const {
  fs::create_directories(path(name).parent_path());
  std::ofstream(path(name), std::ios::binary) << content;
  // libpq ignores a password file that others may read.
  fs::permissions(path(name), fs::perms::owner_read | fs::perms::owner_write);
  return name;
}

Strings Workspace::files_ending(const std::string& suffix) const {
  Strings names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    const std::string name = entry.path().filename();
    if (name.ends_with(suffix)) names.push_back(name);
  }
  return names;
}

void Workspace::set_variable(const std::string& name, const std::string& value) {
  variables_.insert(variables_.begin(), name + "=" + value);
}

Outcome Workspace::shell(const std::string& script) const {
  const std::string path =
      R"(PATH="${ROWLIFT_TEST_PROGRAM:+${ROWLIFT_TEST_PROGRAM%/*}:}${0%/*}:$PATH"; )";
  return Call({"bash", "-euc", path + script, ROWLIFT_PROGRAM}, variables_, folder_).finish();
}

Call Workspace::launch(Strings arguments) const {
  const char* other = std::getenv("ROWLIFT_TEST_PROGRAM");
  arguments.insert(arguments.begin(), other != nullptr ? other : ROWLIFT_PROGRAM);
  return Call(arguments, variables_, folder_);
}

}  // namespace rowlift::test
