#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/mysql/server.h"
#include "core/endpoint.h"

namespace rowlift::mysql {

struct Token {
  enum class Sort : uint8_t { word, quoted_name, string, symbol } sort = Sort::symbol;
  std::string text;  // Without quotes. A string's lacks its escaped characters.
  size_t offset = 0;

  bool is_name() const { return sort == Sort::word || sort == Sort::quoted_name; }
  // A keyword or a symbol, in any letter case.
  bool is(std::string_view word) const;
};

// Leaves out comments, but for the inside of those that the server runs: /*!50100 ... */.
std::vector<Token> tokenize(std::string_view text, Quoting quoting);

// Walks borrowed tokens.
class Tokens {
 public:
  using Words = std::initializer_list<std::string_view>;

  explicit Tokens(std::span<const Token> tokens) : rest_(tokens) {}

  bool at_end() const { return rest_.empty(); }
  bool at_name() const { return !at_end() && rest_[0].is_name(); }
  bool at_any(Words words) const;
  bool has(std::string_view word) const { return Tokens(*this).skip_past(word); }

  // Each moves on only if it finds what it looks for.
  bool take_any(Words words);
  bool take(std::string_view word) { return take_any({word}); }
  bool take_all(Words phrase);
  bool skip_past(std::string_view word);

  std::string take_text();  // Of the next token; empty at the end.
  TableName take_table(std::string_view default_database);
  // The tokens up to `word` or a closing parenthesis, outside inner ones. Passes that too.
  Tokens take_until(std::string_view word);

 private:
  std::span<const Token> rest_;
};

}  // namespace rowlift::mysql
