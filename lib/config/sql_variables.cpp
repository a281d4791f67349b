#include "config/sql_variables.h"

#include <algorithm>
#include <functional>

#include "config/problem.h"
#include "config/words.h"

namespace rowlift::config {
namespace {

std::string doubled(std::string_view text, char mark) {
  const std::string enclosed = enclose(text, mark);
  return enclosed.substr(1, enclosed.size() - 2);
}

// What stands between a token's quotes, with each doubled quote as one.
std::string unquoted(std::string_view token) {
  std::string text;
  for (size_t at = 1; at + 1 < token.size(); at += token[at] == token[0] ? 2 : 1) text += token[at];
  return text;
}

// The value with a space for, or inside, whatever would open or close a comment.
std::string fit_for_comment(std::string_view value) {
  std::string text;
  for (const char c : value) {
    if (c == '*' || c == '/') {
      text += {' ', c, ' '};
    } else {
      text += is_space(c) ? ' ' : c;
    }
  }
  return text;
}

class SqlJoiner {
 public:
  // The outline has one letter for each variable, so that no value moves the end of a token.
  SqlJoiner(const Expansion& expansion, Syntax syntax)
      : has_backslashes_(syntax != Syntax::standard), syntax_(syntax) {
    for (const Expansion::Piece& piece : expansion.pieces) {
      if (!piece.variable.empty()) variables_[outline_.size()] = &piece;
      outline_ += piece.variable.empty() ? piece.text : "x";
    }
    // SQL that was written for NO_BACKSLASH_ESCAPES may end a string with a backslash.
    if (has_backslashes_ && tokens_of(outline_ + "\n;", syntax).back().size() > 1)
      syntax_ = Syntax::standard;
  }

  std::string join() const { return code(outline_, 0); }

 private:
  using Escape = std::function<std::string(const std::string&)>;

  // Every `part` and `token` below is a view into the outline.
  std::string code(std::string_view part, int depth) const {
    std::string sql;
    std::string first;
    std::string previous;
    while (!part.empty()) {
      const size_t comment = is_space(part[0]) ? 1 : comment_length(part, syntax_);
      const std::string_view token =
          part.substr(0, comment > 0 ? comment : code_length(part, syntax_));
      part.remove_prefix(token.size());
      if (comment > 0) {
        sql += filled(token, fit_for_comment);
        continue;
      }
      if (variable_in(token, "") == nullptr) {
        sql += token;
      } else if (token[0] == '$' && !has_backslashes_) {
        sql += dollar_quoted(token, first == "do" || previous == "as", depth);
      } else if (token.find_first_of("'\"`") != npos) {
        sql += quoted(token, to_lower(sql.substr(std::max<size_t>(sql.size(), 2) - 2)) == "u&");
      } else {
        sql += filled(token);
      }
      previous = to_lower(token);
      if (first.empty()) first = previous;
    }
    return sql;
  }

  std::string quoted(std::string_view token, bool has_unicode_escapes) const {
    const size_t opening = token.find_first_of("'\"`");
    const char quote = token[opening];
    const bool has_escapes = has_backslashes_ ? quote != '`' : opening > 0 || has_unicode_escapes;
    if (has_escapes) refuse_escaped_variable(token);
    const Escape for_quote = [&](const std::string& value) { return doubled(value, quote); };
    const Expansion::Piece* backslashed = variable_in(token, "\\");
    if (backslashed == nullptr || (!has_escapes && quote != '\'')) return filled(token, for_quote);

    // What a backslash means depends on the server's settings, except in the spellings below.
    if (!has_backslashes_ && !has_escapes) return " E" + doubled(filled(token, for_quote), '\\');
    if (!has_backslashes_) {
      return filled(token,
                    [&](const std::string& value) { return doubled(for_quote(value), '\\'); });
    }
    if (token[0] != '\'' || token.find('\\') != npos) {
      refuse("cannot escape the backslash in the variable " + backslashed->variable,
             "give it single quotes of its own, as in CONCAT('a', '${" + backslashed->variable +
                 "}')");
    }
    return " _utf8mb4 x'" + to_hex(unquoted(filled(token, for_quote))) + "'";
  }

  // The body of a DO block or of a function is SQL, with strings of its own.
  std::string dollar_quoted(std::string_view token, bool is_body, int depth) const {
    const std::string tag(token.substr(0, token.find('$', 1) + 1));
    if (token.size() < 2 * tag.size() || !token.ends_with(tag)) return filled(token);
    const std::string_view inside = token.substr(tag.size(), token.size() - 2 * tag.size());
    const std::string text =
        is_body && depth < kDeepestBody ? code(inside, depth + 1) : filled(inside);
    if ((text + tag).find(tag) < text.size()) {
      refuse("has a variable whose value would end its dollar-quoted string",
             "use another tag, as in $body$ ... $body$");
    }
    return tag + text + tag;
  }

  // A backslash just before a variable would take the first of a doubled quote for itself.
  void refuse_escaped_variable(std::string_view token) const {
    for (size_t at = 0; (at = token.find('\\', at)) != npos; at += 2) {
      const auto found = variables_.find(offset_of(token) + at + 1);
      if (found == variables_.end()) continue;
      refuse("has a backslash that escapes the start of the variable " + found->second->variable,
             "double the backslash, or remove it");
    }
  }

  size_t offset_of(std::string_view part) const {
    return static_cast<size_t>(part.data() - outline_.data());
  }

  // The first variable in `part` whose value holds `text`.
  const Expansion::Piece* variable_in(std::string_view part, std::string_view text) const {
    const auto end = variables_.lower_bound(offset_of(part) + part.size());
    for (auto at = variables_.lower_bound(offset_of(part)); at != end; ++at) {
      if (at->second->text.find(text) != npos) return at->second;
    }
    return nullptr;
  }

  std::string filled(std::string_view part, const Escape& escape = std::identity()) const {
    std::string text;
    size_t from = offset_of(part);
    const size_t to = from + part.size();
    for (auto at = variables_.lower_bound(from); at != variables_.end() && at->first < to; ++at) {
      text += outline_.substr(from, at->first - from) + escape(at->second->text);
      from = at->first + 1;
    }
    return text + outline_.substr(from, to - from);
  }

  static constexpr int kDeepestBody = 8;

  bool has_backslashes_;
  Syntax syntax_;
  std::string outline_;
  std::map<size_t, const Expansion::Piece*> variables_;  // By offset in the outline.
};

}  // namespace

std::string join_sql(const Expansion& expansion, Syntax syntax) {
  return expansion.has_variables() ? SqlJoiner(expansion, syntax).join() : expansion.text();
}

std::map<std::string, std::string> spellings_of_values(const Expansion& expansion, Syntax syntax) {
  std::map<std::string, std::string> spellings;
  for (const Expansion::Piece& piece : expansion.pieces) {
    if (!piece.from_environment) continue;
    const std::string& value = piece.text;
    for (const std::string& spelling :
         {value, doubled(value, '\''), doubled(value, '"'), doubled(doubled(value, '\''), '\\')})
      spellings.emplace(spelling, piece.variable);
    if (value.find('\\') != npos) spellings.emplace(to_hex(value), piece.variable);
    // A value that is SQL may bring its own quotes.
    for (const std::string_view token : tokens_of(value, syntax)) {
      if (token[0] == '\'') spellings.emplace(unquoted(token), piece.variable);
    }
  }
  return spellings;
}

}  // namespace rowlift::config
