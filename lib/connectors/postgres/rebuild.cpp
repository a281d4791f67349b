#include "connectors/postgres/rebuild.h"

#include <algorithm>
#include <map>

#include "connector/definition_change.h"
#include "core/text.h"

namespace rowlift::postgres {
namespace {

using sql::cell;
using sql::flag;

class Rebuild {
 public:
  Rebuild(Connection& connection, const Dialect& dialect, const TableInfo& existing,
          const TableInfo& wanted)
      : connection_(connection),
        dialect_(dialect),
        catalog_(connection, dialect),
        old_(existing),
        wanted_(wanted),
        table_(dialect.table(existing.name)),
        old_key_(key_of(existing)),
        wanted_key_(key_of(wanted)) {}

  void run() {
    empty_table();
    find_attachments();
    Names dropped = unwanted_columns();
    for (const std::string& name : dropped) refuse_losses(name);
    const Names moved = columns_to_move();
    dropped.insert(dropped.end(), moved.begin(), moved.end());

    const auto is_dropped = [&](const std::string& name) { return contains(dropped, name); };
    const bool keeps_key = std::ranges::none_of(old_key_, is_dropped) &&
                           (wanted_key_.empty() || same_set(old_key_, wanted_key_));
    if (!keeps_key && !old_key_.empty()) drop_key(dropped);
    for (const std::string& name : dropped) alter("DROP COLUMN " + dialect_.name(name));
    for (const ColumnInfo& column : wanted_.columns) {
      const auto at = position_of(old_.columns, column.name);
      if (!at || is_dropped(column.name)) {
        alter("ADD COLUMN " + dialect_.definition(column));
      } else {
        change_type(old_.columns[*at], column.type);
      }
    }
    if (!keeps_key && !wanted_key_.empty())
      alter("ADD PRIMARY KEY (" + dialect_.list(wanted_key_) + ")");
  }

 private:
  static Names key_of(const TableInfo& table) {
    const auto primary = std::ranges::find_if(table.indexes, &Index::primary);
    return primary == table.indexes.end() ? Names() : primary->columns;
  }

  void empty_table() {
    connection_.run("LOCK TABLE " + table_ + " IN ACCESS EXCLUSIVE MODE");
    TableInfo now = catalog_.describe(old_.name);
    catalog_.find_references(now);
    if (const auto change = change_of_definition(old_, now)) {
      throw Error(ErrorCode::transaction_conflict,
                  "the destination " + old_.name.display() + " changed during the run: " + *change,
                  "Nothing was committed. Run the task again.");
    }
    connection_.run("TRUNCATE " + table_);
  }

  // The primary key and NOT NULL are left out, since rowlift makes those itself.
  void find_attachments() {
    const std::string oid = catalog_.oid_of(old_.name);
    const std::vector<Result> results = connection_.run(
        "SELECT attname, pg_describe_object(classid, objid, objsubid), f.adnum = attnum OR NOT "
        "indisunique AND indexprs IS NULL AND indpred IS NULL FROM pg_depend JOIN pg_attribute ON "
        "attrelid = refobjid AND attnum = refobjsubid LEFT JOIN pg_attrdef f ON classid = "
        "'pg_attrdef'::regclass AND f.oid = objid LEFT JOIN pg_index ON classid = "
        "'pg_class'::regclass AND indexrelid = objid LEFT JOIN pg_constraint k ON classid = "
        "'pg_constraint'::regclass AND k.oid = objid WHERE (contype IN ('p', 'n')) IS NOT TRUE AND "
        "refclassid = 'pg_class'::regclass AND refobjid = " +
        oid +
        "; SELECT attname FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attnum > 0 "
        "AND (attacl IS NOT NULL OR attoptions IS NOT NULL OR attstattarget >= 0 OR attstorage <> "
        "typstorage OR attcollation <> typcollation OR to_jsonb(pg_attribute) ->> 'attcompression' "
        "<> '' OR EXISTS (SELECT FROM pg_seclabel WHERE objoid = attrelid AND objsubid = attnum) "
        "OR typtype = 'd' OR col_description(attrelid, "
        "attnum) IS NOT NULL OR EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND attnum "
        "= ANY (indkey) AND (indisreplident OR indisclustered))) AND attrelid = " +
        oid);
    for (const TextRow& row : rows_of(results[0])) {
      customised_.push_back(cell(row, 0));
      // A column's default and its plain indexes go with it.
      if (!flag(row, 2)) dependents_.emplace(cell(row, 0), cell(row, 1));
    }
    for (const TextRow& row : rows_of(results[1])) customised_.push_back(cell(row, 0));
  }

  // A column that fills itself is the operator's, since rowlift makes none.
  Names unwanted_columns() const {
    Names names;
    for (const ColumnInfo& column : old_.columns) {
      if (!position_of(wanted_.columns, column.name) && !column.has_default)
        names.push_back(column.name);
    }
    return names;
  }

  void refuse_losses(const std::string& column) const {
    const auto dependent = dependents_.find(column);
    if (dependent == dependents_.end()) return;
    throw Error(ErrorCode::dependent_objects,
                "the query no longer returns the column " + column + " of " + old_.name.display() +
                    ", which " + dependent->second + " depends on",
                "Drop or change that first, or keep the column in the query.");
  }

  // Columns can only be added at the end, so the query's order means making some of them anew. If
  // that would lose a setting of the operator's, all stay where they are.
  Names columns_to_move() const {
    Names moved;
    std::optional<size_t> last;
    bool is_in_place = true;
    for (const ColumnInfo& column : wanted_.columns) {
      const auto at = position_of(old_.columns, column.name);
      is_in_place = is_in_place && at > last;
      last = at;
      if (is_in_place || !at) continue;
      const bool is_replaced_key = contains(old_key_, column.name) && !wanted_key_.empty();
      const bool loses_not_null =
          !old_.columns[*at].nullable && column.nullable && !is_replaced_key;
      if (loses_not_null || contains(customised_, column.name)) return {};
      moved.push_back(column.name);
    }
    return moved;
  }

  void drop_key(const Names& dropped) {
    const auto name =
        connection_.first_value("SELECT conname FROM pg_constraint WHERE contype = 'p' AND " +
                                ("conrelid = " + catalog_.oid_of(old_.name)));
    alter("DROP CONSTRAINT " + dialect_.name(name.value()));
    for (const ColumnInfo& column : wanted_.columns) {
      if (column.nullable && contains(old_key_, column.name) && !contains(dropped, column.name))
        alter("ALTER COLUMN " + dialect_.name(column.name) + " DROP NOT NULL");
    }
  }

  void change_type(const ColumnInfo& column, const Type& type) {
    if (column.type.name == type.name) return;
    if (!column.domain.empty() || column.generated) {
      throw Error(ErrorCode::dependent_objects,
                  "the query's column " + column.name + " is now " + type.name + ", and in " +
                      old_.name.display() + " it is generated or has a domain",
                  "Alter the column to match the query, or cast it in the query.");
    }
    alter("ALTER COLUMN " + dialect_.name(column.name) + " TYPE " + type.name + " " +
          (type.kind == Kind::text ? column.collation : "") + " USING NULL");
  }

  // The server refuses what would break a view, a policy, a check or an index.
  void alter(const std::string& change) {
    try {
      connection_.run("ALTER TABLE " + table_ + " " + change);
    } catch (const Error& error) {
      if (is_retryable(error.code()) || error.code() == ErrorCode::permission_denied ||
          error.code() == ErrorCode::interrupted) {
        throw;
      }
      throw Error(ErrorCode::dependent_objects,
                  "the query's columns differ from those of " + old_.name.display() +
                      ", which cannot " + change + ": " + error.what(),
                  "Drop or change what depends on the column, or keep the column as it is.");
    }
  }

  Connection& connection_;
  const Dialect& dialect_;
  Catalog catalog_;
  const TableInfo& old_;
  const TableInfo& wanted_;
  const std::string table_;
  const Names old_key_;
  const Names wanted_key_;
  std::map<std::string, std::string> dependents_;  // For a column, an object that needs it.
  Names customised_;  // Columns with anything that a new one of the same name would lack.
};

}  // namespace

void rebuild(Connection& connection, const Dialect& dialect, const TableInfo& existing,
             const TableInfo& wanted) {
  if (!connection.flavor().transactional_ddl) {
    throw Error(ErrorCode::dependent_objects,
                "the query's columns differ from those of " + existing.name.display() +
                    ", and CockroachDB cannot alter and load a table in one transaction",
                "Alter the table to match the query, or drop it; the next run creates it anew.");
  }
  Rebuild(connection, dialect, existing, wanted).run();
}

}  // namespace rowlift::postgres
