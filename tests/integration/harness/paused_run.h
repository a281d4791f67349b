#pragma once

#include <string>

#include "harness/sandbox.h"

namespace rowlift::test {

// Until the run waits for a lock that the database's own session holds. Throws if it ends first.
void wait_until_blocked(Database& database, Call& run);

// A run that has described both tables and locked neither: it waits for its turn at `items`, as it
// would behind another task.
class PausedRun {
 public:
  PausedRun(Sandbox& box, const Task& task) : PausedRun(box, box.file(task), box.destination) {}
  PausedRun(Sandbox& box, const std::string& file, Database& destination);

  Call& resume();
  Outcome finish() { return resume().finish(); }

 private:
  Database& destination_;
  std::string lock_;
  Call run_;
};

}  // namespace rowlift::test
