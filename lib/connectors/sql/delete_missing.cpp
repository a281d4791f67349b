#include "connectors/sql/foreign_key_checks.h"
#include "connectors/sql/steps.h"
#include "core/text.h"

namespace rowlift::sql {
namespace {

// Of d: some row of `children` refers to it.
std::string is_referenced(const Staging& stage, const ForeignKey& key,
                          const std::string& children) {
  return "EXISTS (SELECT 1 FROM " + children + " c WHERE " +
         stage.dialect.equal("c", key.child_columns, "d", key.parent_columns) + ")";
}

// A copy of the references that the table's remaining rows make to their own table.
std::string copy_remaining_references(Staging& stage, const ForeignKey& key) {
  std::vector<ColumnInfo> columns = stage.plan.table.columns;
  std::erase_if(columns,
                [&](const auto& column) { return !contains(key.child_columns, column.name); });
  std::string helper = stage.create_helper(columns, key.child_columns);
  stage.session.execute("INSERT INTO " + helper + " SELECT ROW_NUMBER() OVER (), " +
                        stage.dialect.list(names_of(columns), "d.") + " FROM " + stage.table +
                        " d WHERE (" + stage.is_missing() + ") IS NOT TRUE");
  return helper;
}

void refuse_referenced(Staging& stage, const ForeignKey& key) {
  require_readable_child(key);
  const std::string children =
      key.self ? copy_remaining_references(stage, key) : stage.dialect.table(key.child);
  const auto found = first_key(stage.session, stage.dialect, stage.plan,
                               stage.missing_rows(is_referenced(stage, key, children)));
  if (!found) return;
  throw Error(
      ErrorCode::row_still_referenced,
      "the source no longer returns the row (" + *found + ") of " +
          stage.plan.table.name.display() + ", but " + key.child.display() +
          " still refers to it through the foreign key " + key.name,
      "Refresh or clean " + key.child.display() +
          " first, or in the same file; or delete nothing, with a plain load_mode: upsert.");
}

}  // namespace

void require_readable_child(const ForeignKey& key) {
  if (key.child_readable) return;
  throw Error(ErrorCode::permission_denied,
              "the user cannot see every row of " + key.child.display() +
                  ", which may refer to rows of " + key.parent.display() + " that this run changes",
              "Grant SELECT on " + key.child.display() + ", free of row-level security.");
}

Answer count_missing(Staging& stage) {
  const std::string count = "SELECT COUNT(*) FROM ";
  const int64_t missing = stage.session.number(count + stage.missing_rows(stands_for_key(stage)));
  if (missing == 0) return {};
  return {missing, stage.session.number(count + stage.table + " d WHERE " + stands_for_key(stage) +
                                        " AND " + stage.in_slice())};
}

int64_t delete_missing(Staging& stage, bool spare_referenced) {
  // The lock keeps a new child from arriving between the checks and the delete. A policy may hide
  // rows from it.
  if (stage.dialect.traits().has_foreign_keys &&
      stage.session.number("SELECT COUNT(*) FROM (SELECT 1 AS one FROM " + stage.missing_rows() +
                           " FOR UPDATE) missing") == 0 &&
      !stage.plan.table.filters_rows) {
    return 0;
  }
  std::string doomed = "TRUE";
  for (const ForeignKey& key : stage.plan.table.inbound) {
    if (key.self && spare_referenced) {
      // DISTINCT makes MySQL read the table before it deletes from it.
      doomed +=
          " AND NOT " + is_referenced(stage, key,
                                      "(SELECT DISTINCT " + stage.dialect.list(key.child_columns) +
                                          " FROM " + stage.table + ")");
    } else if (key.loaded_together && spare_referenced) {
      require_readable_child(key);
      doomed += " AND NOT " + is_referenced(stage, key, stage.dialect.table(key.child));
    } else {
      refuse_referenced(stage, key);
    }
  }
  const ForeignKeyChecksOff unchecked(stage.session, stage.dialect);
  return stage.write_all(stage.delete_missing(doomed), stage.missing_rows(doomed));
}

}  // namespace rowlift::sql
