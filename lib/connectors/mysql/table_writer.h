#pragma once

#include <memory>
#include <string>
#include <vector>

#include "connectors/mysql/connection.h"
#include "connectors/mysql/dialect.h"
#include "connectors/sql/row_writer.h"

namespace rowlift::mysql {

// Writes with LOAD DATA LOCAL where that is allowed and safe, else with INSERT. `table` is quoted;
// with `numbered` it has an ordinal column too.
std::unique_ptr<RowWriter> make_table_writer(Connection& connection, const Dialect& dialect,
                                             const std::string& table,
                                             std::vector<ColumnInfo> columns, bool numbered,
                                             bool leaves_nulls_to_trigger = false);

}  // namespace rowlift::mysql
