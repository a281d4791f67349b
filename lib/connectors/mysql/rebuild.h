#pragma once

#include <optional>
#include <string>

#include "connector/table.h"
#include "connectors/mysql/connection.h"

namespace rowlift::mysql {

// Whether the user would be shown a trigger of the table.
bool sees_triggers(Connection& connection, const TableName& table);

// As TableInfo::not_copied.
std::string what_a_copy_lacks(Connection& connection, const TableName& table);

// Makes the successor of a transform's target, with all that the operator added to that.
class Rebuild {
 public:
  Rebuild(Connection& connection, TableInfo existing);

  // Creates an empty table with the name and the columns of `wanted`. Throws dependent_objects if
  // it cannot keep something.
  void create(const TableInfo& wanted);
  // What to report if the old table, which now goes by `name`, was altered meanwhile.
  std::optional<Error> alteration(const TableName& name);
  // Drops the old table, or returns why it must stay.
  std::optional<Error> drop(const TableName& name);

 private:
  Names changes_toward(const TableInfo& wanted) const;
  void refuse_broken_views(const std::string& column) const;
  Error would_lose(const std::string& what) const;

  Connection& connection_;
  TableInfo existing_;
  Names clauses_;
};

}  // namespace rowlift::mysql
