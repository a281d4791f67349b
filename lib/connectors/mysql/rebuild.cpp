#include "connectors/mysql/rebuild.h"

#include <algorithm>

#include "connector/definition_change.h"
#include "connectors/mysql/catalog.h"
#include "connectors/mysql/table_text.h"
#include "connectors/sql/errors.h"
#include "core/text.h"

namespace rowlift::mysql {
namespace {

Names texts_of(const std::vector<TableClause>& clauses) {
  Names texts;
  for (const TableClause& clause : clauses) texts.push_back(clause.text);
  return texts;
}

// Whether a column's line says more than its type, its collation and whether it takes NULL.
bool is_customised(const TableClause& column) {
  for (Tokens words(column.words); !words.at_end();) {
    if (words.take_all({"default", "null"}) || words.take_all({"check", "(", "json_valid"}))
      continue;
    if (words.at_any({"default", "comment", "invisible", "auto_increment", "as", "on", "check",
                      "srid", "compressed"})) {
      return true;
    }
    words.take_text();
  }
  return false;
}

Names primary_key_of(const TableInfo& table) {
  const auto primary = std::ranges::find_if(table.indexes, &Index::primary);
  return primary == table.indexes.end() ? Names{} : primary->columns;
}

bool changes_primary_key(const TableInfo& existing, const TableInfo& wanted) {
  return !primary_key_of(wanted).empty() && primary_key_of(wanted) != primary_key_of(existing);
}

}  // namespace

// MySQL lists a table's triggers only to those who have the TRIGGER privilege on it. SHOW GRANTS
// takes in the active roles, as the catalog's views do not.
bool sees_triggers(Connection& connection, const TableName& table) {
  if (connection.server().mariadb) return true;
  const Dialect dialect(connection.server());
  bool sees = false;
  for (const TextRow& row : connection.query("SHOW GRANTS")) {
    const std::vector<Token> words = tokenize(sql::cell(row, 0), connection.server().quoting);
    Tokens grant(words);
    const bool gives = grant.take("grant");
    const Tokens privileges = grant.take_until("on");
    if (!privileges.has("trigger") && !privileges.at_any({"all"})) continue;
    const TableName object = grant.take_table("");
    const bool covers =
        object == table || object.schema == "*" ||
        (object.name == "*" && connection.number("SELECT " + dialect.string(table.schema) +
                                                 " LIKE " + dialect.string(object.schema)) == 1);
    if (covers) sees = gives;  // Partial revokes come after the grants that they narrow.
  }
  return sees;
}

std::string what_a_copy_lacks(Connection& connection, const TableName& table) {
  if (!sees_triggers(connection, table))
    return "may lose triggers, which this user cannot see without the TRIGGER privilege";
  for (const TableClause& clause : clauses_of(connection, table)) {
    // On MySQL no two tables of a database can have checks of one name.
    if (!connection.server().mariadb && clause.has("constraint") && clause.has("check"))
      return "would lose the name of its check " + clause.words[1].text;
    if (clause.has("versioning")) return "would lose its history";
    if (clause.has("directory")) return "would lose its DATA DIRECTORY";
  }
  return "";
}

Rebuild::Rebuild(Connection& connection, TableInfo existing)
    : connection_(connection), existing_(std::move(existing)) {}

void Rebuild::create(const TableInfo& wanted) {
  const Dialect dialect(connection_.server());
  const std::string successor = dialect.table(wanted.name);
  clauses_ = texts_of(clauses_of(connection_, existing_.name));
  connection_.execute("CREATE TABLE " + successor + " LIKE " + dialect.table(existing_.name));
  if (const auto change = change_of_columns(
          existing_.columns, Catalog(connection_, dialect).outline(wanted.name).columns)) {
    throw sql::server_error(ErrorCode::transaction_conflict, Role::destination,
                            existing_.name.display() + " changed as the run started: " + *change);
  }
  if (const Names changes = changes_toward(wanted); !changes.empty()) {
    try {
      connection_.execute("ALTER TABLE " + successor + " " + join(changes));
    } catch (const Error& error) {
      if (is_retryable(error.code()) || error.code() == ErrorCode::permission_denied) throw;
      throw would_lose(std::string("what was added to it (") + error.what() + ")");
    }
  }
  // A dropped column takes its checks with it, and its part of each index.
  const Names kept = texts_of(clauses_of(connection_, wanted.name));
  for (size_t at = existing_.columns.size(); at < clauses_.size(); ++at) {
    const bool replaced =
        clauses_[at].starts_with("PRIMARY KEY") && changes_primary_key(existing_, wanted);
    if (!replaced && !contains(kept, clauses_[at])) throw would_lose(clauses_[at]);
  }
}

Names Rebuild::changes_toward(const TableInfo& wanted) const {
  const Dialect dialect(connection_.server());
  Names changes;
  Names order;  // Of the old columns that the query still has, and that are not yet placed.
  for (const ColumnInfo& column : existing_.columns) {
    if (position_of(wanted.columns, column.name)) {
      order.push_back(column.name);
    } else if (!column.has_default && !column.generated) {  // Only the operator adds those.
      refuse_broken_views(column.name);
      changes.push_back("DROP COLUMN " + dialect.name(column.name));
    }
  }
  const std::vector<TableClause> clauses = clauses_of(connection_, wanted.name);
  std::string place = " FIRST";
  for (ColumnInfo column : wanted.columns) {
    if (const auto at = position_of(existing_.columns, column.name)) {
      const ColumnInfo& old = existing_.columns[*at];
      const bool retyped =
          !holds_every(old.type, column.type) || !holds_every(column.type, old.type);
      const bool moved = order.front() != column.name;
      std::erase(order, column.name);
      // MODIFY states a column anew, so a customised one stays where it is.
      const bool customised = is_customised(clauses.at(*at));
      if (retyped && customised) throw would_lose(clauses[*at].text);
      column.nullable = column.nullable && old.nullable;
      if (column.type.native == old.type.native && column.type.kind == old.type.kind)
        column.collation = old.collation;
      if (retyped || (moved && !customised))
        changes.push_back("MODIFY COLUMN " + dialect.definition(retyped ? column : old) + place);
    } else {
      changes.push_back("ADD COLUMN " + dialect.definition(column) + place);
    }
    place = " AFTER " + dialect.name(column.name);
  }
  if (changes_primary_key(existing_, wanted)) {
    if (!primary_key_of(existing_).empty()) changes.emplace_back("DROP PRIMARY KEY");
    changes.push_back("ADD PRIMARY KEY (" + dialect.list(primary_key_of(wanted)) + ")");
  }
  return changes;
}

std::optional<Error> Rebuild::alteration(const TableName& name) {
  const Dialect dialect(connection_.server());
  if (texts_of(clauses_of(connection_, name)) == clauses_ &&
      !Catalog(connection_, dialect).has_triggers(name)) {
    return {};
  }
  return sql::server_error(ErrorCode::transaction_conflict, Role::destination,
                           existing_.name.display() + " was altered while it was being rebuilt");
}

std::optional<Error> Rebuild::drop(const TableName& name) {
  if (auto change = alteration(name)) return change;
  connection_.tidy("DROP TABLE " + Dialect(connection_.server()).table(name));
  // Each says that a foreign key refers to the table.
  const unsigned failure = mysql_errno(connection_.handle());
  if (failure != 1217 && failure != 1451 && failure != 3730) return {};
  return would_lose("another table's foreign key to it");
}

void Rebuild::refuse_broken_views(const std::string& column) const {
  const Dialect dialect(connection_.server());
  const Names views = Catalog(connection_, dialect).views_reading(existing_.name, column);
  if (views.empty()) return;
  throw sql::server_error(ErrorCode::dependent_objects, Role::destination,
                          "the query no longer returns the column " + column + ", which the view " +
                              join(views) + " reads");
}

Error Rebuild::would_lose(const std::string& what) const {
  return {ErrorCode::dependent_objects,
          "rebuilding " + existing_.name.display() + " for the query's columns would lose " + what,
          "Drop that first, or alter the table to match the query."};
}

}  // namespace rowlift::mysql
