#include "config/sql_text.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "config/problem.h"
#include "config/sql_tokens.h"
#include "config/words.h"

namespace rowlift::config {
namespace {

// A statement is read in both syntaxes, and loses only what is safe to remove under either.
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

bool has_order_by(std::string_view sql) {
  const std::vector<std::string_view> words = tokens_of(sql, likely_syntax(sql));
  const auto is_order_by = [](std::string_view first, std::string_view second) {
    return same_ignoring_case(first, "order") && same_ignoring_case(second, "by");
  };
  return std::ranges::adjacent_find(words, is_order_by) != words.end();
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

bool may_depend_on_zone(std::string_view sql) {
  constexpr size_t kDigitsOfDate = 8;
  std::string previous;
  for (const std::string_view token : tokens_of(sql, likely_syntax(sql))) {
    const std::string word = to_lower(token);
    const size_t quote = word.find_first_of("'\"");
    const std::string text = quote == npos ? word : word.substr(quote + 1, word.size() - quote - 2);
    const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const bool calls = word == "(" && !previous.empty() && is_word_character(previous[0]) &&
                       previous != "in" && previous != "and" && previous != "or" &&
                       previous != "not";
    const bool names_time = quote == npos
                                ? digits >= kDigitsOfDate || word.starts_with("current_") ||
                                      word.starts_with("localtime") || word.starts_with("utc_")
                                : digits >= 4 || text == "now" || text == "today" ||
                                      text == "yesterday" || text == "tomorrow";
    if (calls || names_time || (word == ":" && previous == ":")) return true;
    previous = word;
  }
  return false;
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
