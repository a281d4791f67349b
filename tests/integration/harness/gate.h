#pragma once

#include <string>

#include "harness/database.h"
#include "harness/workspace.h"

namespace rowlift::test {

// Holds a run still at a chosen moment, so that no test depends on timing. Whoever calls the SQL
// function pass_gate(), which returns 1, waits there until the gate opens.
class Gate {
 public:
  explicit Gate(Database& database);
  // Stops a run just before a row that meets the condition goes into `items`.
  Gate(Database& database, const std::string& condition);

  // Throws if the run ends without coming to the gate.
  void wait_for(Call& run);
  // Has the server close the connection that waits.
  void disconnect_waiter();
  void open();
  void close();

 private:
  std::string waiter();

  Database& database_;
};

}  // namespace rowlift::test
