#include "connectors/sql/steps.h"

namespace rowlift::sql {

int64_t save_stored_rows(Staging& stage) {
  const Names columns = names_of(stage.layout.columns);
  return stage.session.execute(
      "INSERT INTO " + stage.staged + " (" + kOrdinal + ", " + stage.dialect.list(columns) +
      ") SELECT ROW_NUMBER() OVER (), " + stage.dialect.list(columns) + " FROM " +
      stage.dialect.rows_of({stage.layout.table.name, stage.layout.slice}));
}

int64_t restore_kept_rows(Staging& stage) {
  const Dialect& dialect = stage.dialect;
  const std::string kept = stage.create_helper(stage.key_columns(), stage.key);
  const std::string copy = "INSERT INTO " + kept + " SELECT " + kOrdinal + ", " +
                           dialect.list(stage.key) + " FROM " + stage.staged;
  if (stage.session.execute(copy + " WHERE " + kOrdinal + " < 0") == 0) return 0;

  // Another row of the read may have landed under the same key. The table may have no index on it,
  // so one pass over the table lists those.
  const std::string landed = stage.create_helper(stage.key_columns(), stage.key);
  const Join join{stage.table, kept, stage.same_key(), stage.layout.table.is_indexed_by(stage.key)};
  stage.session.execute("INSERT INTO " + landed + " SELECT ROW_NUMBER() OVER (), " +
                        dialect.list(stage.key, "d.") + " FROM " + dialect.joined(join));

  const auto lists_key = [&](const std::string& helper) {
    return "EXISTS (SELECT 1 FROM " + helper + " d WHERE " + stage.same_key() + ")";
  };
  const std::string rows = stage.live + " AND " + lists_key(kept) + " AND NOT " + lists_key(landed);
  return stage.write_all(stage.insert({}, rows), stage.staged + " s WHERE " + rows);
}

}  // namespace rowlift::sql
