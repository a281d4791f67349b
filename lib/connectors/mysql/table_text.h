#pragma once

#include <string>
#include <vector>

#include "connectors/mysql/connection.h"
#include "connectors/mysql/tokens.h"

namespace rowlift::mysql {

// A line of SHOW CREATE TABLE: a column, an index, a constraint, the options or a partition.
struct TableClause {
  std::string text;
  std::vector<Token> words;

  bool has(std::string_view word) const { return Tokens(words).has(word); }
};

// The columns come first, in order. It leaves out what a copy under another name would not share:
// the table's name, the names that the server made from that, and the next AUTO_INCREMENT value.
// Unlike the catalog's views, this is shown to anyone who may use the table.
std::vector<TableClause> clauses_of(Connection& connection, const TableName& table);

}  // namespace rowlift::mysql
