#include "connectors/sql/foreign_key_checks.h"
#include "connectors/sql/steps.h"
#include "core/text.h"

namespace rowlift::sql {
namespace {

// Beyond this, reading every key of the source is as quick as looking each one up.
constexpr size_t kMostLookups = 500;

// For a FROM clause, with its WHERE: each staged row beside the stored row that its key finds.
std::string beside_stored(const Staging& stage) {
  return stage.dialect.joined(stage.join()) + " WHERE " + stage.live + " AND " +
         stands_for_key(stage);
}

// Of s and d: the key may have been made of several source values, and the stored row would change.
std::string overwrites_by_lossy_key(const Staging& stage) {
  const WritePlan& plan = stage.plan;
  const std::string lost_something = join(plan.lossy_key, " OR ", [&](const auto& columns) {
    const auto [stored, original] = columns;
    const Kind kind = plan.columns[stored].type.kind;
    if (kind != Kind::text && kind != Kind::uuid) return std::string("TRUE");
    // Such keys are common, and lose nothing but padding or punctuation, which shows in the length.
    const auto length = [&](size_t at) {
      return "CHAR_LENGTH(" + stage.dialect.as_text(plan.columns[at].type, stage.column("s", at)) +
             ")";
    };
    return length(stored) + " <> " + length(original);
  });
  std::vector<size_t> loaded;
  while (loaded.size() < plan.loaded) loaded.push_back(loaded.size());
  return "(" + lost_something + ") AND " + stage.differs(loaded);
}

}  // namespace

Answer find_lookalikes(Staging& stage) {
  const WritePlan& plan = stage.plan;
  if (!stage.may_meet_rows()) return {};
  if (!plan.lossy_key.empty() &&
      stage.session.has_row(beside_stored(stage) + " AND " + overwrites_by_lossy_key(stage))) {
    return {.rows = 1};
  }
  if (plan.loose_key.empty()) return {};
  const Rows rows = stage.session.query(
      "SELECT " + stage.column("d", plan.loose_key.front()) + " FROM " + beside_stored(stage) +
      " AND " + stage.differs(plan.loose_key) + " LIMIT " + std::to_string(kMostLookups + 1));
  Answer found{.rows = std::ssize(rows)};
  if (rows.size() > kMostLookups) return found;
  for (const TextRow& row : rows) found.values.push_back(row[0]);
  return found;
}

void reject_lookalikes(Staging& stage, const Staging& source_keys, bool complete) {
  const WritePlan& plan = stage.plan;
  const auto compare = [&](size_t at, const std::string& alias) {
    const ColumnInfo& column = plan.columns[at];
    return stage.dialect.differs(column.type, stage.column(alias, at), stage.column("k", at));
  };
  const auto source_has = [&](const std::string& condition) {
    return " AND EXISTS (SELECT 1 FROM " + source_keys.staged + " k WHERE " +
           stage.dialect.equal("k", stage.key, "s", stage.key) + " AND " + condition + ")";
  };
  const std::string taken =
      "the stored row belongs to another key of the source, but the destination takes the two "
      "keys for one";
  if (!plan.lossy_key.empty()) {
    const std::string is_another = join(
        plan.lossy_key, " OR ", [&](const auto& columns) { return compare(columns.second, "s"); });
    stage.reject_where(beside_stored(stage) + " AND " + overwrites_by_lossy_key(stage) +
                           source_has("(" + is_another + ")"),
                       join(stage.key), taken);
  }
  if (plan.loose_key.empty()) return;
  const std::string respelled = beside_stored(stage) + " AND " + stage.differs(plan.loose_key);
  const std::string is_not_stored =
      join(plan.loose_key, " OR ", [&](size_t at) { return compare(at, "d"); });
  stage.reject_where(respelled + source_has("NOT (" + is_not_stored + ")"), join(stage.key), taken);
  if (complete) return;
  stage.reject_where(respelled, join(stage.key),
                     "a stored row's key is spelt differently, but the destination takes the two "
                     "for one; if the source renamed it, rename the stored key too");
}

std::vector<size_t> with_loose_key(const Staging& stage, std::vector<size_t> columns) {
  columns.insert(columns.end(), stage.plan.loose_key.begin(), stage.plan.loose_key.end());
  return columns;
}

Staging::Step respelling(Staging& stage, const Staging::Step& update,
                         const std::vector<size_t>& updated, const std::string& condition) {
  const WritePlan& plan = stage.plan;
  if (plan.loose_key.empty()) return update;
  const std::string joined = stage.dialect.joined(stage.join()) + " WHERE ";
  const std::string respelled = " AND " + condition + " AND " + stage.differs(plan.loose_key);
  if (!stage.session.has_row(joined + stage.live + respelled)) return update;

  std::vector<Assignment> values;
  for (const size_t at : plan.loose_key)
    values.push_back({plan.columns[at].name, stage.column("s", at)});
  for (const ColumnInfo& column : plan.table.columns) {
    const bool is_ours = position_of(plan.columns, column.name) ||
                         (plan.history && column.name == plan.history->effective.name);
    if (column.moves_on_update && is_ours)
      values.push_back({column.name, "d." + stage.dialect.name(column.name)});
  }
  const std::string otherwise_equal = updated.empty() ? "" : " AND NOT " + stage.differs(updated);
  return [=, &stage](const std::string& rows) {
    const std::string from_where = joined + rows + respelled;
    const int64_t only_respelled =
        stage.session.number("SELECT COUNT(*) FROM " + from_where + otherwise_equal);
    Counts changes = update(rows);
    changes.updated += only_respelled;
    // The two spellings are equal, so every reference still holds.
    const ForeignKeyChecksOff unchecked(stage.session, stage.dialect);
    stage.write_all(stage.dialect.update(stage.join(), values, rows + respelled), from_where);
    return changes;
  };
}

}  // namespace rowlift::sql
