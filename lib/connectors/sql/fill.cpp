#include "connectors/sql/steps.h"

namespace rowlift::sql {

int64_t fill(Staging& stage, const std::string& select, const Names& columns,
             int64_t last_ordinal) {
  return stage.session.execute(stage.dialect.fill(stage.staged, names_of(stage.plan.columns),
                                                  select, columns, last_ordinal));
}

Copied check_filled(Staging& stage, std::optional<size_t> stamp) {
  const WritePlan& plan = stage.plan;
  const Dialect& dialect = stage.dialect;
  const std::string rows = stage.staged + " s WHERE ";
  Copied copied;
  for (const auto& [column, original] : plan.checked_columns) {
    const Type& type = plan.columns[column].type;
    const auto exactly = [&](size_t at) {
      const std::string value = stage.column("s", at);
      return type.kind == Kind::text ? dialect.fingerprint(type, value) : value;
    };
    if (!stage.session.has_row(rows + exactly(column) + " <> " + exactly(original))) continue;
    if (type.kind != Kind::decimal || plan.exact_decimals) return {.fits = false};
    copied.rounded.push_back(column);
  }
  for (size_t at = 0; at < plan.loaded; ++at) {
    if (plan.columns[at].replaces_null &&
        stage.session.has_row(rows + stage.column("s", at) + " IS NULL"))
      return {.fits = false};
  }
  if (!stamp) return copied;
  const std::string value = stage.column("s", *stamp);
  copied.greatest = stage.session.first_value(
      "SELECT " + dialect.as_text(plan.columns[*stamp].type, value) + " FROM " + rows + value +
      " IS NOT NULL ORDER BY " + value + " DESC LIMIT 1");
  return copied;
}

}  // namespace rowlift::sql
