#pragma once

#include <string>
#include <vector>

#include "connectors/mysql/connection.h"
#include "connectors/mysql/dialect.h"
#include "connectors/sql/row_writer.h"

namespace rowlift::mysql {

// `table` is quoted.
std::string load_data_statement(const Dialect& dialect, const std::string& table,
                                const std::vector<ColumnInfo>& columns);

// Runs the statement on the rows of each piece. LOAD DATA LOCAL turns errors into warnings and
// carries on, so this throws a Refusal for any warning or missing row.
void load_data(Connection& connection, const std::string& statement, const NextPiece& next_piece);

}  // namespace rowlift::mysql
