#pragma once

#include <map>
#include <optional>
#include <string>

#include "connector/destination.h"
#include "connectors/sql/dialect.h"
#include "connectors/sql/session.h"

namespace rowlift::sql {

// One task's row in the table that keeps watermarks.
class StateTable {
 public:
  StateTable(Session& session, const Dialect& dialect, Identity identity);

  static TableInfo definition(const Dialect& dialect, const TableName& name);

  std::map<std::string, State> load(bool of_all_tasks);  // As Destination::load_states().
  void save(const TaskState& state);
  void forget();
  bool was_saved_by_this_run();

  // For engines with no named locks: locks a row that stands for the task or for its table, until
  // the transaction ends. False if the session's lock timeout passes first.
  bool lock_task();
  bool lock_table();

 private:
  std::string row_of(const std::string& task) const;
  void insert(const std::string& task, const TaskState& state);
  bool lock(const std::string& task);

  Session& session_;
  const Dialect& dialect_;
  Identity identity_;
  std::string table_;
};

}  // namespace rowlift::sql
