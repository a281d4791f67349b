#pragma once

#include <string>
#include <vector>

#include "connectors/mysql/binlog/events.h"
#include "connectors/mysql/connection.h"

namespace rowlift::binlog {

// A table whose deletes or updates a chain of foreign keys carries on to a followed table. The
// binlog has the rows of the first statement alone.
struct Cascade {
  TableName parent;
  std::string key;  // The followed table's own link of the chain.
  bool on_delete = false;
  Names on_update;         // Columns, in lower case.
  bool is_hidden = false;  // From the user.
  Names columns;           // All of the parent's, likewise. None if it is hidden or gone.

  // Whether rows of the parent, with these stored columns, may have set the keys off.
  bool is_set_off(const Rows& rows, std::string_view definition) const;
};

// As the catalog has them now.
std::vector<Cascade> find_cascades(mysql::Connection& connection, const TableName& table);

}  // namespace rowlift::binlog
