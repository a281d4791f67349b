#pragma once

#include <optional>
#include <string>

#include "connectors/sql/sql_destination.h"

namespace rowlift::sql {

// One target's row in the table that keeps pipelines' positions, in the target's schema.
class PositionTable {
 public:
  struct Entry {
    TargetState state;
    bool has_rows = false;  // The target did, at that commit.
  };

  PositionTable(SqlDestination& destination, const TableName& target);

  void prepare();  // Creates the table if it is missing.
  std::optional<Entry> load();
  // Throws `locked` unless the stored change id is still `previous`.
  void save(const Entry& entry, std::optional<ChangeId> previous);
  void forget();

 private:
  bool exists() const { return destination_.has_table(name_); }
  std::string row() const;

  SqlDestination& destination_;
  const Dialect& dialect_;
  TableName target_;
  TableName name_;
};

}  // namespace rowlift::sql
