#include "connectors/mysql/tokens.h"

#include <algorithm>

#include "core/text.h"

namespace rowlift::mysql {
namespace {

bool is_blank(char byte) { return static_cast<uint8_t>(byte) <= ' '; }

bool is_in_word(char byte) {
  const auto code = static_cast<uint8_t>(byte);
  return code >= 0x80 || std::isalnum(code) != 0 || byte == '_' || byte == '$';
}

void drop_through(std::string_view& text, std::string_view end, size_t from) {
  const size_t at = text.find(end, from);
  text.remove_prefix(at == std::string_view::npos ? text.size() : at + end.size());
}

Token take_quoted(std::string_view& text, Quoting quoting) {
  const char mark = text[0];
  const bool is_name = mark == '`' || (mark == '"' && quoting.ansi_quotes);
  Token token{is_name ? Token::Sort::quoted_name : Token::Sort::string};
  size_t at = 1;
  for (; at < text.size(); ++at) {
    if (text[at] == mark && (++at == text.size() || text[at] != mark)) break;
    if (!is_name && quoting.backslash_escapes && text[at] == '\\') {
      ++at;
    } else {
      token.text += text[at];
    }
  }
  text.remove_prefix(std::min(at, text.size()));
  return token;
}

}  // namespace

bool Token::is(std::string_view word) const {
  return (sort == Sort::word || sort == Sort::symbol) && same_ignoring_case(text, word);
}

std::vector<Token> tokenize(std::string_view text, Quoting quoting) {
  std::vector<Token> tokens;
  bool in_live_comment = false;
  for (const size_t size = text.size(); !text.empty();) {
    const size_t offset = size - text.size();
    if (is_blank(text[0]) || text[0] == ';') {
      text.remove_prefix(1);
    } else if (text.starts_with("/*!") || text.starts_with("/*M!")) {
      drop_through(text, "!", 0);
      text.remove_prefix(std::min(text.find_first_not_of("0123456789"), text.size()));
      in_live_comment = true;
    } else if (text.starts_with("*/") && std::exchange(in_live_comment, false)) {
      text.remove_prefix(2);
    } else if (text.starts_with("/*")) {
      drop_through(text, "*/", 2);
    } else if (text[0] == '#' ||
               (text.starts_with("--") && (text.size() == 2 || is_blank(text[2])))) {
      drop_through(text, "\n", 0);
    } else if (text[0] == '`' || text[0] == '"' || text[0] == '\'') {
      tokens.push_back(take_quoted(text, quoting));
      tokens.back().offset = offset;
    } else {
      const size_t word = std::ranges::find_if_not(text, is_in_word) - text.begin();
      tokens.push_back({word > 0 ? Token::Sort::word : Token::Sort::symbol,
                        std::string(text.substr(0, std::max<size_t>(word, 1))), offset});
      text.remove_prefix(tokens.back().text.size());
    }
  }
  return tokens;
}

bool Tokens::at_any(Words words) const {
  return !at_end() && std::ranges::any_of(words, [&](auto word) { return rest_[0].is(word); });
}

bool Tokens::take_any(Words words) {
  if (!at_any(words)) return false;
  rest_ = rest_.subspan(1);
  return true;
}

bool Tokens::take_all(Words phrase) {
  Tokens ahead = *this;
  if (!std::ranges::all_of(phrase, [&](auto word) { return ahead.take(word); })) return false;
  *this = ahead;
  return true;
}

bool Tokens::skip_past(std::string_view word) {
  const auto found =
      std::ranges::find_if(rest_, [&](const Token& token) { return token.is(word); });
  if (found == rest_.end()) return false;
  rest_ = {found + 1, rest_.end()};
  return true;
}

std::string Tokens::take_text() {
  if (at_end()) return "";
  return std::exchange(rest_, rest_.subspan(1))[0].text;
}

TableName Tokens::take_table(std::string_view default_database) {
  std::string first = take_text();
  if (take(".")) return {std::move(first), take_text()};
  return {std::string(default_database), std::move(first)};
}

Tokens Tokens::take_until(std::string_view word) {
  size_t count = 0;
  for (int depth = 0; count < rest_.size(); ++count) {
    const Token& token = rest_[count];
    if (depth == 0 && (token.is(word) || token.is(")"))) break;
    depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
  }
  const Tokens taken(rest_.first(count));
  rest_ = rest_.subspan(std::min(count + 1, rest_.size()));
  return taken;
}

}  // namespace rowlift::mysql
