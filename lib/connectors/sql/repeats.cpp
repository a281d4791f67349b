#include "connectors/sql/steps.h"
#include "core/text.h"

namespace rowlift::sql {
namespace {

const std::string kClash = "_rowlift_clash";

std::string has_two_spellings(const Staging& stage) {
  if (stage.plan.spellings.empty()) return "FALSE";
  return join(stage.plan.spellings, " OR ", [&](size_t at) {
    const std::string print =
        stage.dialect.fingerprint(stage.plan.columns[at].type, stage.column("s", at));
    return "MIN(" + print + ") <> MAX(" + print + ")";
  });
}

int64_t delete_losers(Staging& stage, const std::string& repeated_rows) {
  std::string order;
  if (stage.plan.rank) {
    const std::string rank = stage.column("s", *stage.plan.rank);
    order = rank + " IS NULL, " + rank + " DESC, ";
  }
  // A key's first ordinal stands for it: MariaDB would partition by the start of a long text alone.
  const auto losers = stage.collect(
      "(SELECT s." + kOrdinal + ", ROW_NUMBER() OVER (PARTITION BY r." + kOrdinal + " ORDER BY " +
      order + "s." + kOrdinal + " DESC) AS place FROM " + repeated_rows + ") s WHERE s.place > 1");
  if (!losers) return 0;
  return stage.session.execute(stage.dialect.delete_from(stage.staged) + " WHERE d." + kOrdinal +
                               " IN (SELECT " + kOrdinal + " FROM " + *losers + ")");
}

}  // namespace

int64_t remove_repeats(Staging& stage) {
  const WritePlan& plan = stage.plan;
  const std::string live_rows = stage.staged + " s WHERE " + stage.live;
  if (plan.key_may_be_null) {
    for (const size_t at : plan.key) {
      stage.reject_where(live_rows + " AND " + stage.column("s", at) + " IS NULL",
                         plan.columns[at].name, "a key cannot be NULL");
    }
  }
  if (!plan.key_may_repeat) return 0;

  std::vector<ColumnInfo> columns = stage.key_columns();
  columns.push_back(stage.dialect.derive_column(kClash, plain_type(Kind::boolean), {}));
  const std::string repeated = stage.create_helper(columns, stage.key);
  const std::string key = stage.dialect.list(stage.key, "s.");
  const int64_t keys =
      stage.session.execute("INSERT INTO " + repeated + " SELECT MIN(s." + kOrdinal + "), " + key +
                            ", " + has_two_spellings(stage) + " FROM " + live_rows + " GROUP BY " +
                            key + " HAVING COUNT(*) > 1");
  if (keys == 0) return 0;

  const std::string repeated_rows = stage.staged + " s JOIN " + repeated + " r ON " +
                                    stage.dialect.equal("s", stage.key, "r", stage.key) +
                                    " WHERE " + stage.live;
  if (!plan.spellings.empty()) {
    stage.reject_where(repeated_rows + " AND r." + kClash, join(stage.key),
                       "another row's key differs from this one at the source, but the destination "
                       "takes the two for one");
  }
  return delete_losers(stage, repeated_rows);
}

}  // namespace rowlift::sql
