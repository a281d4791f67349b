#include "config/sql_text.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "config/problem.h"
#include "config/words.h"

namespace rowlift::config {
namespace {

// Engines disagree on where strings and comments end. This folder does not know the engine, so it
// reads a statement both ways and removes only what is safe to remove under either.
enum class Syntax { standard, backslashes_and_hashes };

// The lengths below are 0 if `rest` does not start with such a token, and npos if it never ends.
size_t comment_length(std::string_view rest, Syntax syntax) {
  const bool standard = syntax == Syntax::standard;
  const bool dashes = rest.starts_with("--") && (standard || rest.size() == 2 || is_space(rest[2]));
  if (dashes || (!standard && rest[0] == '#')) return std::min(rest.find('\n'), rest.size());
  if (!rest.starts_with("/*") || (!standard && rest.starts_with("/*!"))) return 0;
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

size_t dollar_quoted_length(std::string_view rest) {
  const size_t tag_end =
      std::find_if_not(rest.begin() + 1, rest.end(), is_word_character) - rest.begin();
  if (rest.substr(tag_end, 1) != "$") return 1;
  const std::string_view tag = rest.substr(0, tag_end + 1);
  const size_t close = rest.find(tag, tag.size());
  return close == npos ? npos : close + tag.size();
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

struct Reading {
  size_t code_end = 0;
  std::optional<size_t> semicolon;
  bool unfinished = false;
  bool second_statement = false;

  bool is_one_statement() const { return !unfinished && !second_statement; }
};

Reading read_statement(std::string_view sql, Syntax syntax) {
  Reading reading;
  for (size_t at = 0; at < sql.size() && reading.is_one_statement();) {
    const std::string_view rest = sql.substr(at);
    size_t length = is_space(rest[0]) ? 1 : comment_length(rest, syntax);
    if (rest[0] == ';') {
      reading.semicolon = reading.semicolon.value_or(at);
      length = 1;
    } else if (length == 0) {
      length = code_length(rest, syntax);
      reading.second_statement = reading.semicolon.has_value();
      if (!reading.second_statement) reading.code_end = at + length;
    }
    reading.unfinished = length == npos;
    at += length;
  }
  return reading;
}

// The words, strings and signs of one statement.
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

Syntax likely_syntax(std::string_view sql) {
  return read_statement(sql, Syntax::standard).is_one_statement() && !sql.starts_with('#')
             ? Syntax::standard
             : Syntax::backslashes_and_hashes;
}

// Takes one part of a table's name, and the dot after it, off the front of `text`.
std::string take_name_part(std::string_view& text) {
  constexpr const char* kHint = R"(write table or schema.table, as in 'sales."v1.orders"')";
  std::string part;
  size_t length = std::min(text.find('.'), text.size());
  if (is_one_of(text[0], "\"`")) {
    length = quoted_length(text, 0, false);
    if (length == npos) refuse("has a quote that is never closed", kHint);
    for (size_t at = 1; at + 1 < length; at += text[at] == text[0] ? 2 : 1) part += text[at];
  } else {
    part = trim(text.substr(0, length));
  }
  text = trim(text.substr(length));
  if (part.empty() || text == ".") refuse("has an empty part", kHint);
  if (!text.empty() && text[0] != '.') refuse("has text after a closing quote", kHint);
  if (!text.empty()) text = trim(text.substr(1));
  return part;
}

}  // namespace

std::string single_statement(std::string_view sql, const char* if_several) {
  const Reading first = read_statement(sql, Syntax::standard);
  const Reading second = read_statement(sql, Syntax::backslashes_and_hashes);
  if (!first.is_one_statement() && !second.is_one_statement()) {
    if (first.second_statement || second.second_statement) {
      refuse("holds more than one statement", if_several);
    }
    refuse("has a quote or a comment that is never closed", "close it");
  }
  if (first.code_end == 0 || second.code_end == 0) refuse("holds no SQL", "write it there");
  if (first.code_end == second.code_end) return std::string(trim(sql.substr(0, first.code_end)));

  std::optional<size_t> end;
  for (const Reading& reading : {first, second}) {
    if (reading.is_one_statement()) end = std::max(end, reading.semicolon);
  }
  // The last line may be a comment; the line break keeps it from swallowing what is appended.
  return std::string(trim(sql.substr(0, end.value_or(npos)))) + "\n";
}

std::string condition(std::string_view sql) {
  if (to_lower(sql).starts_with("where ")) {
    refuse("starts with the word WHERE", "write the condition alone");
  }
  std::string text = single_statement(sql);
  if (!find_watermark_places(text).empty()) {
    refuse("holds :watermark, which only a query may place",
           "remove it: incremental_column narrows the read of a table by itself");
  }
  return text;
}

std::vector<size_t> find_watermark_places(std::string_view sql) {
  std::vector<size_t> places;
  for (const std::string_view word : tokens_of(sql, likely_syntax(sql))) {
    const std::string_view before = sql.substr(0, static_cast<size_t>(word.data() - sql.data()));
    if (word == kWatermarkPlaceholder.substr(1) && before.ends_with(':') && !before.ends_with("::"))
      places.push_back(before.size() - 1);
  }
  return places;
}

bool may_end_transaction(std::string_view sql, bool ddl_commits) {
  std::vector<std::string> words;
  for (const std::string_view token : tokens_of(sql, likely_syntax(sql)))
    words.push_back(to_lower(token));
  words.resize(std::max<size_t>(words.size(), 2));
  const auto starts_with = [&](std::initializer_list<std::string_view> verbs) {
    return std::ranges::find(verbs, words[0]) != verbs.end();
  };
  if (!ddl_commits) {
    return starts_with(
               {"abort", "begin", "commit", "end", "release", "rollback", "savepoint", "start"}) ||
           (words[0] == "prepare" && words[1] == "transaction");
  }
  if (words[0] == "set")
    return std::ranges::count(words, "autocommit") > 0 || words[1] == "password";
  if (starts_with({"create", "drop"})) return words[1] != "temporary";
  return !starts_with(
      {"(", "call", "delete", "do", "insert", "replace", "select", "update", "with"});
}

TableName parse_table_name(std::string_view text) {
  std::vector<std::string> parts;
  for (text = trim(text); !text.empty();) parts.push_back(take_name_part(text));
  if (parts.size() == 1) return {"", parts[0]};
  if (parts.size() == 2) return {parts[0], parts[1]};
  refuse("is not table or schema.table",
         R"(the database belongs in the URI; quote a part that holds a dot: 'sales."v1.orders"')");
}

bool has_wildcard(std::string_view text) {
  const size_t star = text.rfind('*');
  return star != npos && text.find_first_of(".\"`", star) == npos;
}

}  // namespace rowlift::config
