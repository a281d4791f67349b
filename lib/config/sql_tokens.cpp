#include "config/sql_tokens.h"

#include <algorithm>

#include "config/words.h"

namespace rowlift::config {
namespace {

size_t dollar_quoted_length(std::string_view rest) {
  const size_t tag_end =
      std::find_if_not(rest.begin() + 1, rest.end(), is_word_character) - rest.begin();
  if (rest.substr(tag_end, 1) != "$") return 1;
  const std::string_view tag = rest.substr(0, tag_end + 1);
  const size_t close = rest.find(tag, tag.size());
  return close == npos ? npos : close + tag.size();
}

}  // namespace

size_t comment_length(std::string_view rest, Syntax syntax) {
  const bool standard = syntax == Syntax::standard;
  const bool dashes = rest.starts_with("--") && (standard || rest.size() == 2 || is_space(rest[2]));
  if (dashes || (!standard && rest[0] == '#')) return std::min(rest.find('\n'), rest.size());
  const bool is_executed = !standard && (rest.starts_with("/*!") || rest.starts_with("/*M!"));
  if (!rest.starts_with("/*") || is_executed) return 0;
  int depth = 1;
  for (size_t at = 2; at < rest.size(); ++at) {
    if (standard && rest.substr(at, 2) == "/*") {
      ++depth;
      ++at;
    } else if (rest.substr(at, 2) == "*/") {
      if (--depth == 0) return at + 2;
      ++at;
    }
  }
  return npos;
}

size_t quoted_length(std::string_view rest, size_t opening, bool backslash_escapes) {
  for (size_t at = opening + 1; at < rest.size(); ++at) {
    if (rest[at] == rest[opening]) {
      if (at + 1 == rest.size() || rest[at + 1] != rest[opening]) return at + 1;
      ++at;
    } else if (backslash_escapes && rest[at] == '\\') {
      ++at;
    }
  }
  return npos;
}

size_t code_length(std::string_view rest, Syntax syntax) {
  const bool standard = syntax == Syntax::standard;
  if (is_one_of(rest[0], "'\"`")) return quoted_length(rest, 0, !standard && rest[0] != '`');
  if (rest.starts_with("E'") || rest.starts_with("e'")) return quoted_length(rest, 1, true);
  if (standard && rest[0] == '$') return dollar_quoted_length(rest);
  if (!is_word_character(rest[0])) return 1;
  const auto continues_word = [](char c) { return is_word_character(c) || c == '$'; };
  return std::find_if_not(rest.begin(), rest.end(), continues_word) - rest.begin();
}

std::vector<std::string_view> tokens_of(std::string_view sql, Syntax syntax) {
  std::vector<std::string_view> tokens;
  while (!sql.empty()) {
    size_t length = is_space(sql[0]) ? 1 : comment_length(sql, syntax);
    if (length == 0) {
      length = code_length(sql, syntax);
      tokens.push_back(sql.substr(0, length));
    }
    sql.remove_prefix(std::min(length, sql.size()));
  }
  return tokens;
}

}  // namespace rowlift::config
