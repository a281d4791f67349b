// Compares staged rows with those that the table holds, for a run that may have read a row twice.

#include "connectors/sql/steps.h"
#include "core/text.h"

namespace rowlift::sql {
namespace {

// Of s, whether or not the row has been set aside.
std::string is_among(const StoredRows& match) {
  return "ABS(s." + kOrdinal + ") BETWEEN " + std::to_string(match.first) + " AND " +
         std::to_string(match.last);
}

// Of d: it may equal one of the staged rows. An index on the stamp then spares a scan.
std::string is_candidate(Staging& stage, const StoredRows& match) {
  if (!match.stamp) return stage.in_slice();
  const Type& type = stage.plan.columns[*match.stamp].type;
  const std::string staged = stage.column("s", *match.stamp);
  const std::string stored = stage.column("d", *match.stamp);
  const std::string rows = stage.staged + " s WHERE " + is_among(match) + " AND ";
  const auto extreme = [&](const std::string& direction) {
    return stage.session.first_value("SELECT " + stage.dialect.as_text(type, staged) + " FROM " +
                                     rows + staged + " IS NOT NULL ORDER BY " + staged + direction +
                                     " LIMIT 1");
  };
  Names ways = {"FALSE"};
  if (const auto least = extreme("")) {
    ways.push_back(stored + " BETWEEN " + stage.dialect.literal(type, *least) + " AND " +
                   stage.dialect.literal(type, extreme(" DESC").value()));
  }
  if (stage.session.has_row(rows + staged + " IS NULL")) ways.push_back(stored + " IS NULL");
  return "(" + join(ways, " OR ") + ") AND " + stage.in_slice();
}

// The staged rows and the stored candidates as one table, u. It has a hash for each list of
// columns, called h0, h1 and so on.
std::string both_sides(Staging& stage, const StoredRows& match,
                       const std::vector<std::vector<size_t>>& lists) {
  const auto hashes = [&](const std::string& alias) {
    std::string text;
    for (size_t at = 0; at < lists.size(); ++at) {
      std::vector<Operand> operands;
      for (const size_t column : lists[at])
        operands.push_back({stage.plan.columns[column].type, stage.column(alias, column)});
      text += ", " + stage.dialect.row_hash(operands) + " AS h" + std::to_string(at);
    }
    return text;
  };
  return "(SELECT s." + kOrdinal + ", 0 AS in_table" + hashes("s") + " FROM " + stage.staged +
         " s WHERE " + is_among(match) + " UNION ALL SELECT 0, 1" + hashes("d") + " FROM " +
         stage.table + " d WHERE " + is_candidate(stage, match) + ") u";
}

std::string rows_held_without_key(Staging& stage, const StoredRows& match) {
  std::vector<std::vector<size_t>> lists = {match.compared};
  // Rows that were set aside come first, so that they keep the stored rows that they matched.
  std::string counts =
      "SUM(in_table) OVER (PARTITION BY h0) AS copies, ROW_NUMBER() OVER (PARTITION BY h0, "
      "in_table ORDER BY " +
      kOrdinal + ") AS place";
  std::string held = "place <= copies";
  if (!match.identity.empty()) {
    lists.push_back(match.identity);
    counts +=
        ", SUM(in_table) OVER (PARTITION BY h1) AS versions, COUNT(*) OVER (PARTITION BY h1) AS "
        "alike";
    held += match.identity_is_key ? " OR versions > 0" : " OR versions = 1 AND alike = 2";
  }
  return "(SELECT " + kOrdinal + ", " + counts + " FROM " + both_sides(stage, match, lists) +
         ") s WHERE " + stage.live + " AND (" + held + ")";
}

// Each live staged row with the stored row of its key.
std::string rows_with_stored_key(const Staging& stage) {
  return stage.dialect.joined(stage.join()) + " WHERE " + stage.live + " AND " +
         stands_for_key(stage);
}

void set_aside(Staging& stage, const std::string& from_where) {
  if (const auto rows = stage.collect(from_where)) stage.retire(*rows);
}

}  // namespace

Sifted drop_stored(Staging& stage, const StoredRows& match) {
  const auto count_live = [&] {
    return stage.session.number("SELECT COUNT(*) FROM " + stage.staged + " s WHERE " + stage.live +
                                " AND " + is_among(match));
  };
  const int64_t before = count_live();
  if (before == 0) return {};
  if (stage.key.empty()) {
    set_aside(stage, rows_held_without_key(stage, match));
  } else {
    set_aside(stage,
              rows_with_stored_key(stage) + " AND " + is_among(match) +
                  (match.compared.empty() ? "" : " AND NOT " + stage.differs(match.compared)));
  }
  const int64_t left = count_live();
  return {before - left, left};
}

std::vector<size_t> unmatched_columns(Staging& stage, const StoredRows& match) {
  std::vector<std::vector<size_t>> lists;
  Names shared;
  for (const size_t column : match.compared) {
    const std::string hash = "h" + std::to_string(lists.size());
    lists.push_back({column, match.stamp.value_or(column)});
    shared.push_back("COUNT(DISTINCT CASE WHEN in_table = 0 THEN " + hash +
                     " END) + COUNT(DISTINCT CASE WHEN in_table = 1 THEN " + hash +
                     " END) - COUNT(DISTINCT " + hash + ")");
  }
  if (lists.empty()) return {};
  const TextRow counts =
      stage.session.query("SELECT " + join(shared) + " FROM " + both_sides(stage, match, lists))
          .at(0);
  std::vector<size_t> unmatched;
  for (size_t at = 0; at < counts.size(); ++at) {
    if (cell(counts, at) == "0") unmatched.push_back(match.compared[at]);
  }
  return unmatched;
}

void drop_superseded(Staging& stage, std::optional<size_t> stamp, const Staging* newer) {
  Names signs;
  if (stamp) signs.push_back(stage.column("d", *stamp) + " > " + stage.column("s", *stamp));
  if (newer != nullptr) {
    signs.push_back("EXISTS (SELECT 1 FROM " + newer->staged + " n WHERE " +
                    stage.dialect.equal("n", stage.key, "s", stage.key) + ")");
  }
  for (const std::string& sign : signs)
    set_aside(stage, rows_with_stored_key(stage) + " AND " + sign);
}

TextRow values_of_absent_keys(Staging& stage, const AbsentKeys& wanted) {
  const auto& [column, highest, limit] = wanted;
  const Dialect& dialect = stage.dialect;
  const std::string value = "s." + dialect.name(column.name);
  const std::string absent =
      " AND NOT EXISTS (SELECT 1 FROM " + stage.table + " d WHERE " + stage.same_key() + ")";
  const std::string in_reach =
      highest ? " AND (" + value + " > " + dialect.literal(column.type, *highest) + ") IS NOT TRUE"
              : "";
  TextRow values;
  for (const TextRow& row :
       stage.session.query("SELECT DISTINCT " + dialect.as_text(column.type, value) + " FROM " +
                           stage.present_keys() + " s WHERE " + stage.live + in_reach + absent +
                           " LIMIT " + std::to_string(limit))) {
    values.push_back(row[0]);
  }
  return values;
}

}  // namespace rowlift::sql
