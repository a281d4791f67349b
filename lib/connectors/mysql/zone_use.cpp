#include "connectors/mysql/zone_use.h"

#include <algorithm>
#include <set>

#include "connectors/mysql/dialect.h"
#include "connectors/mysql/tokens.h"
#include "core/calendar.h"
#include "core/text.h"

namespace rowlift::mysql {
namespace {

bool reads_clock(const Token& token) {
  if (token.sort == Token::Sort::string) {
    const std::optional<ParsedTime> time = parse_timestamp(token.text);
    return time && time->has_offset;
  }
  return Tokens(std::span(&token, 1))
      .at_any({"now", "sysdate", "curdate", "curtime", "current_date", "current_time",
               "current_timestamp", "localtime", "localtimestamp", "from_unixtime",
               "unix_timestamp", "time_zone", "system_time", "row_start", "row_end"});
}

// What the catalog says of every name in some SQL.
struct NamedObjects {
  bool hide_sql = false;           // A view, a routine, or a column computed beside an instant.
  std::set<std::string> instants;  // The TIMESTAMP columns of the tables, in lower case.
};

NamedObjects look_up(Connection& connection, const std::vector<Token>& tokens) {
  const Dialect dialect(connection.server());
  std::set<std::string> names = {"''"};
  std::set<std::string> schemas = {dialect.string(connection.server().database)};
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (!tokens[at].is_name() || !first_outside(Charset::basic_plane, tokens[at].text).empty())
      continue;
    names.insert(dialect.string(tokens[at].text));
    if (at + 1 < tokens.size() && tokens[at + 1].is("."))
      schemas.insert(dialect.string(tokens[at].text));
  }
  const auto from = [&](const std::string& view, const std::string& object) {
    return " FROM information_schema." + view + " WHERE " + object + "_SCHEMA IN (" +
           join(Names(schemas.begin(), schemas.end())) + ") AND " + object + "_NAME IN (" +
           join(Names(names.begin(), names.end())) + ")";
  };
  NamedObjects objects;
  bool has_virtual = false;
  for (const TextRow& row : connection.query(
           "SELECT COLUMN_NAME, DATA_TYPE = 'timestamp', EXTRA LIKE '%VIRTUAL%'" +
           from("COLUMNS", "TABLE") + " AND (DATA_TYPE = 'timestamp' OR EXTRA LIKE '%VIRTUAL%')")) {
    if (sql::flag(row, 1)) objects.instants.insert(to_lower(sql::cell(row, 0)));
    has_virtual = has_virtual || sql::flag(row, 2);
  }
  objects.hide_sql = (has_virtual && !objects.instants.empty()) ||
                     !connection
                          .query("SELECT 1" + from("VIEWS", "TABLE") + " UNION ALL SELECT 1" +
                                 from("ROUTINES", "ROUTINE"))
                          .empty();
  return objects;
}

// Finds a use of an instant that shows its wall clock. It knows the few uses that do not.
class InstantUses {
 public:
  InstantUses(const std::vector<Token>& tokens, std::set<std::string> instants)
      : tokens_(tokens), instants_(std::move(instants)) {}

  bool show_wall_clock() {
    if (!is(0, {"select", "with", "("})) return true;  // A write need not name its columns.
    int depth = 0;
    for (size_t at = 0; at < tokens_.size();) {
      if (const size_t end = end_of_instant(at); end > at) {
        if (depth == 0 && is_list_item(at, end)) {
          at = past_alias(end);
        } else if (is(end, {"is"}) || meets_watermark(at, end)) {
          at = end;
        } else {
          return true;
        }
        continue;
      }
      // These may pair an instant with a column of another type, without naming it.
      if (is(at, {"union", "except", "intersect", "natural"}) ||
          (depth > 0 && is(at, {"*"}) && is(at - 1, {"select", "distinct", ".", ","}))) {
        return true;
      }
      depth += is(at, {"("}) ? 1 : is(at, {")"}) ? -1 : 0;
      ++at;
    }
    return false;
  }

 private:
  bool is(size_t at, Tokens::Words words) const {
    return at < tokens_.size() && Tokens(std::span(tokens_).subspan(at)).at_any(words);
  }
  bool is_name(size_t at) const { return at < tokens_.size() && tokens_[at].is_name(); }

  // Past a TIMESTAMP column, or a choice among such. `at` itself if neither starts there.
  size_t end_of_instant(size_t at) const {
    size_t end = at;
    if (is(at, {"max", "min", "coalesce", "ifnull", "greatest", "least"}) && is(at + 1, {"("})) {
      for (++end; end == at + 1 || is(end, {","});) {
        const size_t argument = end + 1;
        end = end_of_instant(argument);
        if (end == argument) return at;
      }
      return is(end, {")"}) ? end + 1 : at;
    }
    while (is_name(end) && is(end + 1, {"."})) end += 2;
    return is_name(end) && instants_.contains(to_lower(tokens_[end].text)) ? end + 1 : at;
  }

  bool is_list_item(size_t at, size_t end) const {
    return is(at - 1, {"select", "distinct", "by", ","}) &&
           (end == tokens_.size() ||
            is(end, {",", "from", "as", "asc", "desc", "having", "order", "limit"}));
  }

  size_t past_alias(size_t end) {
    if (!is(end, {"as"}) || end + 1 == tokens_.size()) return end;
    instants_.insert(to_lower(tokens_[end + 1].text));
    return end + 2;
  }

  bool meets_watermark(size_t at, size_t end) const {
    if (!is(at - 1, {"where", "and", "or", "on", "having", "("})) return false;
    while (is(end, {"<", "=", ">"})) ++end;
    return is(end, {":"}) && is(end + 1, {"watermark"});
  }

  const std::vector<Token>& tokens_;
  std::set<std::string> instants_;
};

}  // namespace

bool may_depend_on_zone(Connection& connection, const std::string& sql) {
  const std::vector<Token> tokens = tokenize(sql, connection.server().quoting);
  if (std::ranges::any_of(tokens, reads_clock)) return true;
  try {
    const NamedObjects objects = look_up(connection, tokens);
    return objects.hide_sql ||
           (!objects.instants.empty() && InstantUses(tokens, objects.instants).show_wall_clock());
  } catch (const Error& error) {
    if (is_retryable(error.code())) throw;
    return true;
  }
}

}  // namespace rowlift::mysql
