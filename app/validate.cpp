#include "commands.h"
#include "outcome.h"
#include "task_files.h"

namespace rowlift::app {

int validate(const FileOptions& files) {
  int status = kSuccess;
  for (const std::string& path : files.paths) {
    if (read_task_file(path, files).problems.empty()) {
      print(path + ": valid\n");
    } else {
      status = kInvalid;
    }
  }
  return status;
}

}  // namespace rowlift::app
