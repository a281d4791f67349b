// The table's side of a comparison that the client makes.

#include "connectors/sql/steps.h"
#include "core/text.h"

namespace rowlift::sql {
namespace {

constexpr int64_t kPastOrdinals = int64_t{1} << 62;

// Of d: a refresh would give some column that it does not load another value. Empty if none could.
std::string lacks_defaults(const Staging& stage) {
  Names signs;
  for (const ColumnInfo& column : stage.plan.table.columns) {
    if (!stage.plan.clears() || column.generated || position_of(stage.plan.columns, column.name))
      continue;
    const std::string value = "d." + stage.dialect.name(column.name);
    if (!column.has_default) signs.push_back(value + " IS NOT NULL");
    if (!column.fixed_default.empty())
      signs.push_back(stage.dialect.differs(column.type, value, column.fixed_default));
  }
  return signs.empty() ? "" : "(" + join(signs, " OR ") + ")";
}

// Of d: it equals one of the listed rows. A hash lets either kind of server find that one quickly.
std::string equals_listed_row(Staging& stage, const Staging& listed) {
  const std::string kHash = "_rowlift_hash";
  std::vector<ColumnInfo> columns = listed.plan.columns;
  std::vector<size_t> all;
  while (all.size() < columns.size()) all.push_back(all.size());
  const auto hash = [&](const std::string& alias) {
    std::vector<Operand> operands;
    for (const size_t at : all) operands.push_back({columns[at].type, listed.column(alias, at)});
    return stage.dialect.row_hash(operands);
  };
  columns.push_back(stage.dialect.derive_column(kHash, plain_type(Kind::big_unsigned), {}));
  const std::string hashed = stage.create_helper(columns, {kHash});
  stage.session.execute("INSERT INTO " + hashed + " SELECT s.*, " + hash("s") + " FROM " +
                        listed.staged + " s");
  if (const auto analyze = stage.dialect.analyze(hashed, {kHash}, false); !analyze.empty())
    stage.session.execute(analyze);
  return "EXISTS (SELECT 1 FROM " + hashed + " s WHERE s." + kHash + " = " + hash("d") +
         " AND NOT " + listed.differs(all) + ")";
}

}  // namespace

std::string compared_rows(const Staging& stage) {
  const std::string unfit = lacks_defaults(stage);
  return stage.table + " d WHERE " + stage.in_slice() + " AND " + stands_for_key(stage) +
         (unfit.empty() ? "" : " AND NOT " + unfit);
}

std::optional<int64_t> note_unmatched(Staging& stage, const Staging& listed, int64_t count) {
  const std::string rows = stage.table + " d WHERE " + stage.in_slice() + " AND ";
  if (const std::string unfit = lacks_defaults(stage); !unfit.empty()) {
    count += stage.session.execute(
        "INSERT INTO " + listed.staged + " SELECT ROW_NUMBER() OVER () + " +
        std::to_string(kPastOrdinals) + ", " +
        stage.dialect.list(names_of(listed.plan.columns), "d.") + " FROM " + rows + unfit);
  }
  stage.unmatched = {.condition = "FALSE"};
  if (count == 0) return 0;
  if (listed.key.empty()) {
    stage.unmatched->condition = equals_listed_row(stage, listed);
  } else {
    stage.unmatched = {
        "EXISTS (SELECT 1 FROM " + listed.staged + " s WHERE " + listed.same_key() + ")",
        listed.join()};
  }
  const std::optional<Join>& keys = stage.unmatched->keys;
  const int64_t found = stage.session.number(
      "SELECT COUNT(*) FROM " +
      (keys ? stage.dialect.joined(*keys) + " WHERE TRUE" : rows + stage.unmatched->condition) +
      " AND " + stands_for_key(stage));
  return found == count ? std::optional(count) : std::nullopt;
}

}  // namespace rowlift::sql
