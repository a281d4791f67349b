#include "connectors/mysql/table_text.h"

#include "connectors/mysql/dialect.h"
#include "core/text.h"

namespace rowlift::mysql {
namespace {

// Drops `count` tokens from the one at `first`, if another follows them.
void cut_words(std::string& text, const std::vector<Token>& words, size_t first, size_t count) {
  if (first + count < words.size())
    text.erase(words[first].offset, words[first + count].offset - words[first].offset);
}

}  // namespace

std::vector<TableClause> clauses_of(Connection& connection, const TableName& table) {
  // The server prints strings with backslashes, whatever the mode.
  const Quoting quoting{.ansi_quotes = connection.server().quoting.ansi_quotes};
  const std::string statement = sql::cell(
      connection.query("SHOW CREATE TABLE " + Dialect(connection.server()).table(table)).at(0), 1);
  std::vector<TableClause> clauses;
  const std::string_view body = std::string_view(statement).substr(statement.find('\n') + 1);
  for (std::string_view line : split(body, '\n')) {
    if (line.ends_with(',')) line.remove_suffix(1);
    std::string text(trim(line));
    const std::vector<Token> words = tokenize(text, quoting);
    if (words.size() > 2 && words[0].is("constraint") &&
        words[1].text.starts_with(table.name + "_chk_")) {
      cut_words(text, words, 0, 2);
    }
    for (size_t at = 0; at + 1 < words.size(); ++at) {
      if (words[at].is("auto_increment") && words[at + 1].is("=")) cut_words(text, words, at, 3);
    }
    clauses.push_back({text, tokenize(text, quoting)});
  }
  return clauses;
}

}  // namespace rowlift::mysql
