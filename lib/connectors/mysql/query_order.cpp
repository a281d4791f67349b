#include "connectors/mysql/query_order.h"

#include <algorithm>
#include <optional>

#include "connectors/mysql/tokens.h"
#include "core/text.h"

namespace rowlift::mysql {
namespace {

// Places in a query's tokens, less the last.
struct TokenRange {
  size_t begin = 0;
  size_t end = 0;
};

// The clauses of a query, outside its parentheses.
class QueryClauses {
 public:
  QueryClauses(const std::string& query, const Server& server)
      : query_(query), server_(server), tokens_(tokenize(query, server.quoting)) {
    int depth = 0;
    for (size_t at = 0; at < tokens_.size(); ++at) {
      if (tokens_[at].is(")")) --depth;
      if (depth == 0 && !is_qualified(at)) outside_.push_back(at);
      if (tokens_[at].is("(")) ++depth;
    }
  }

  const Token& operator[](size_t at) const { return tokens_[at]; }

  std::optional<std::string> inside_parentheses() const {
    if (outside_.size() != 2 || !tokens_.front().is("(")) return {};
    return text({1, tokens_.size() - 1});
  }

  std::vector<TokenRange> order_items() const {
    const size_t begin = find({"order"}, 0) + 2;
    if (begin >= tokens_.size()) return {};
    const size_t end = find({"limit", "fetch", "for", "lock", "with"}, begin);
    return items({begin, server_.mariadb ? std::min(end, find({"offset"}, begin)) : end});
  }

  // Where a column can be added. A UNION has no such place, and sorts only by what it returns.
  std::optional<size_t> end_of_select_list() const {
    const size_t from = find({"from"}, 0);
    if (from == tokens_.size() || find({"union", "except", "intersect"}, 0) < tokens_.size())
      return {};
    return tokens_[from].offset;
  }

  // The expression as the select list must have it, where an alias cannot be used.
  std::string without_aliases(TokenRange expression, const Names& columns) const {
    std::string sql;
    for (size_t at = expression.begin; at < expression.end; ++at) {
      const auto definition = is_column(at) && has_name(columns, tokens_[at].text)
                                  ? definition_of(tokens_[at].text)
                                  : std::nullopt;
      sql += definition ? sql::bracketed(text(*definition)) + " " : text({at, at + 1});
    }
    return sql;
  }

  std::string text(TokenRange range) const {
    const size_t from = tokens_[range.begin].offset;
    return query_.substr(
        from, range.end < tokens_.size() ? tokens_[range.end].offset - from : std::string::npos);
  }

  static bool has_name(const Names& names, const std::string& name) {
    return std::ranges::any_of(
        names, [&](const std::string& each) { return same_ignoring_case(each, name); });
  }

 private:
  bool is_qualified(size_t at) const {
    return at > 0 && tokens_[at].is_name() && (tokens_[at - 1].is(".") || tokens_[at - 1].is("@"));
  }

  bool is_column(size_t at) const {
    const bool is_prefix =
        at + 1 < tokens_.size() && (tokens_[at + 1].is(".") || tokens_[at + 1].is("("));
    return tokens_[at].is_name() && !is_qualified(at) && !is_prefix;
  }

  size_t find(Tokens::Words words, size_t from) const {
    for (const size_t at : outside_) {
      if (at >= from && Tokens(std::span(tokens_).subspan(at)).at_any(words)) return at;
    }
    return tokens_.size();
  }

  std::vector<TokenRange> items(TokenRange list) const {
    std::vector<TokenRange> found;
    for (size_t at = list.begin; at < list.end; at = found.back().end + 1)
      found.push_back({at, std::min(find({","}, at), list.end)});
    return found;
  }

  // In `SUM(x) AS x` the name is a table's column too, and an expression means that one.
  std::optional<TokenRange> definition_of(const std::string& alias) const {
    const auto is_alias = [&](size_t at) { return same_ignoring_case(tokens_[at].text, alias); };
    size_t begin = find({"select"}, 0) + 1;
    while (begin < tokens_.size() && is_modifier(tokens_[begin])) ++begin;
    for (TokenRange item : items({begin, find({"from"}, 0)})) {
      if (item.end - item.begin < 2 || !is_alias(--item.end)) continue;
      const Token& before = tokens_[item.end - 1];
      if (before.sort == Token::Sort::symbol && !before.is(")")) continue;
      if (before.is("as")) --item.end;
      for (size_t at = item.begin; at < item.end; ++at) {
        if (tokens_[at].is_name() && is_alias(at) && !tokens_[at + 1].is("(")) return {};
      }
      return item;
    }
    return {};
  }

  static bool is_modifier(const Token& token) {
    return Tokens(std::span(&token, 1))
        .at_any({"all", "distinct", "distinctrow", "high_priority", "straight_join",
                 "sql_small_result", "sql_big_result"});
  }

  const std::string& query_;
  const Server& server_;
  std::vector<Token> tokens_;
  std::vector<size_t> outside_;  // The tokens that no parenthesis encloses.
};

// The result's column that one token stands for, by its number or its name.
std::optional<std::string> column_meant(const Token& token, const Names& columns) {
  const auto number = token.sort == Token::Sort::word ? parse_integer(token.text) : std::nullopt;
  if (number && *number >= 1 && static_cast<size_t>(*number) <= columns.size())
    return columns[static_cast<size_t>(*number - 1)];
  if (token.is_name() && QueryClauses::has_name(columns, token.text)) return token.text;
  return {};
}

}  // namespace

sql::OrderedQuery expose_order(const std::string& query, const Names& columns,
                               const std::string& alias, const Dialect& dialect,
                               const Server& server) {
  const QueryClauses clauses(query, server);
  if (const auto inside = clauses.inside_parentheses())
    return expose_order(*inside, columns, alias, dialect, server);
  const std::optional<size_t> list_end = clauses.end_of_select_list();
  sql::OrderedQuery ordered{query, {}};
  std::string added;
  for (TokenRange item : clauses.order_items()) {
    const bool descends = clauses[item.end - 1].is("desc");
    if (descends || clauses[item.end - 1].is("asc")) --item.end;
    std::optional<std::string> column;
    if (item.end == item.begin + 1) column = column_meant(clauses[item.begin], columns);
    if (!column && list_end) {
      column = "_rowlift_" + alias + "_" + std::to_string(ordered.order.size());
      added +=
          ", " + sql::bracketed(clauses.without_aliases(item, columns)) + " AS " + *column + " ";
    }
    ordered.order.push_back(
        (column ? alias + "." + dialect.name(*column) : sql::bracketed(clauses.text(item))) +
        (descends ? " DESC" : ""));
  }
  if (list_end) ordered.query.insert(*list_end, added);
  return ordered;
}

}  // namespace rowlift::mysql
