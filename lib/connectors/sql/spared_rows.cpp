#include "connectors/sql/spared_rows.h"

#include <algorithm>

namespace rowlift::sql {

SparedRows::SparedRows(SqlTransaction& transaction, const WritePlan& plan)
    : transaction_(transaction),
      // Also the columns that the task does not load.
      plan_{.table = plan.table, .slice = plan.slice, .columns = plan.table.columns} {
  if (plan.spared_key.empty()) return;
  std::erase_if(plan_.columns, [](const ColumnInfo& column) { return column.generated; });
  plan_.loaded = plan_.columns.size();
  for (const std::string& name : plan.names_at(plan.spared_key))
    plan_.key.push_back(position_of(plan_.columns, name).value());
  stage_.emplace(transaction.session, transaction.dialect, plan_, ++transaction.stages, nullptr)
      .create();
}

void SparedRows::spare(int64_t ordinal, const TextRow& key) {
  if (stage_ && std::ranges::find(key, std::optional<std::string>()) == key.end()) {
    stage_->keep_key(ordinal, key);
    ++with_key_;
  } else {
    ++without_key_;
  }
}

void SparedRows::save(const std::string& condition) {
  if (!stage_) return;
  const Dialect& dialect = transaction_.dialect;
  const std::string columns = dialect.list(names_of(plan_.columns));
  const std::string copy = "INSERT INTO " + stage_->staged + " (" + kOrdinal + ", " + columns +
                           ") SELECT ROW_NUMBER() OVER (), " + columns + " FROM " + stage_->table +
                           " d WHERE " + stage_->in_slice() + " AND " + condition;
  unsaved_ = transaction_.attempt([&] { transaction_.session.execute(copy); });
}

int64_t SparedRows::insert_spared(Staging& stage) {
  if (unsaved_) throw Refusal(*unsaved_);
  const Dialect& dialect = stage.dialect;
  const std::string kept = stage.create_helper(stage.key_columns(), stage.key);
  stage.session.execute("INSERT INTO " + kept + " SELECT " + kOrdinal + ", " +
                        dialect.list(stage.key) + " FROM " + stage.staged + " WHERE " + kOrdinal +
                        " < 0");

  // Another row of the read may have landed under the same key. The table may have no index on it,
  // so one pass over the table lists those.
  const std::string landed = stage.create_helper(stage.key_columns(), stage.key);
  const Join join{stage.table, kept, stage.same_key(), plan_.table.is_indexed_by(stage.key)};
  stage.session.execute("INSERT INTO " + landed + " SELECT ROW_NUMBER() OVER (), " +
                        dialect.list(stage.key, "d.") + " FROM " + dialect.joined(join));

  const auto lists_key = [&](const std::string& helper) {
    return "EXISTS (SELECT 1 FROM " + helper + " d WHERE " + stage.same_key() + ")";
  };
  const std::string rows = stage.live + " AND " + lists_key(kept) + " AND NOT " + lists_key(landed);
  return stage.insert({}, rows);
}

int64_t SparedRows::restore(Counts& counts) {
  counts.spared_rows = true;
  counts.unspared = without_key_;
  if (!stage_ || with_key_ == 0) return 0;
  try {
    const int64_t restored = insert_spared(*stage_);
    if (counts.deleted) *counts.deleted -= restored;
    return restored;
  } catch (const Refusal& refusal) {
    throw Error(ErrorCode::row_error,
                "a row was rejected, and its stored row cannot stay in " +
                    plan_.table.name.display() + " beside the new rows: " + refusal.what(),
                "Correct the rows in the rejects file, or delete their stored rows. Nothing was "
                "changed.");
  }
}

}  // namespace rowlift::sql
