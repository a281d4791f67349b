// Servers check a unique index row by row, so an update fails if rows shift or trade such values,
// although its result would be sound. A refresh must not.

#include <algorithm>

#include "connectors/sql/isolate.h"
#include "connectors/sql/steps.h"
#include "core/decimal.h"
#include "core/text.h"

namespace rowlift::sql {
namespace {

// Which values stand in for a moment. A check, or the type's range, may forbid any of these.
enum class StandIn { null, above, below };

bool has_stand_ins(Kind kind) {
  return is_number(kind) || is_calendar(kind) || kind == Kind::text || kind == Kind::uuid;
}

std::string changing_rows(const Staging& stage, const std::vector<size_t>& columns) {
  return stage.dialect.joined(stage.join()) + " WHERE " + stage.live + " AND " +
         stage.differs(columns);
}

// Of each unique index, a column that the update will set and that may hold something else first.
// Unless `of_all`, it passes over an index in which no staged row changes.
std::vector<size_t> columns_to_free(const Staging& stage, const std::vector<size_t>& updated,
                                    bool of_all) {
  const TableInfo& table = stage.plan.table;
  std::vector<size_t> chosen;
  for (const Index& index : table.indexes) {
    if (!index.unique || contains_all(index.columns, stage.key)) continue;
    const bool has_expression = contains(index.columns, "");
    std::vector<size_t> indexed = updated;
    std::erase_if(indexed, [&](size_t at) {
      const ColumnInfo& column = stage.plan.columns[at];
      return has_expression ? column.type.kind != Kind::text
                            : !contains(index.columns, column.name);
    });
    if (indexed.empty() || !(of_all || stage.session.has_row(changing_rows(stage, indexed))))
      continue;
    for (const size_t at : indexed) {
      const ColumnInfo& column = stage.plan.columns[at];
      const auto links = [&](const std::vector<ForeignKey>& keys, Names ForeignKey::*end) {
        return std::ranges::any_of(
            keys, [&](const ForeignKey& key) { return contains(key.*end, column.name); });
      };
      const bool suits = !column.insert_only && has_stand_ins(column.type.kind) &&
                         !links(table.inbound, &ForeignKey::parent_columns) &&
                         !links(table.outbound, &ForeignKey::child_columns);
      if (!suits) continue;
      if (std::ranges::count(chosen, at) == 0) chosen.push_back(at);
      if (!has_expression) break;
    }
  }
  return chosen;
}

// A number beyond every stored and staged one.
std::string outermost(Staging& stage, size_t at, bool greatest) {
  const std::string name = stage.dialect.name(stage.plan.columns[at].name);
  Names ends = {"0"};
  for (const std::string& table : {stage.table, stage.staged}) {
    const auto end = stage.session.first_value((greatest ? "SELECT MAX(" : "SELECT MIN(") + name +
                                               ") FROM " + table);
    Buffer digits;
    if (end && append_decimal(*end, digits) && is_finite_decimal(digits.view()))
      ends.emplace_back(digits.view());
  }
  return (greatest ? "GREATEST(" : "LEAST(") + join(ends) + ", 0)";
}

// For the row d, which s numbers from 1.
std::string stand_in(Staging& stage, size_t at, StandIn way) {
  const ColumnInfo& column = stage.plan.columns[at];
  if (way == StandIn::null && column.nullable) return "NULL";
  const bool above = way != StandIn::below;
  const std::string number = "s." + kOrdinal;
  const std::string value = stage.column("d", at);
  const std::string sign = above ? " + " : " - ";
  if (is_number(column.type.kind)) return outermost(stage, at, above) + sign + number;
  if (is_calendar(column.type.kind)) return value + sign + "INTERVAL '10000' DAY";
  // It keeps the old text, and so often the form that a check asks for.
  const std::string text =
      "CONCAT(" + (above ? "'x', " + number + ", 'x', " + value : number + ", '0', " + value) + ")";
  if (column.type.kind == Kind::uuid)
    return "CAST(CONCAT('0000000000004000800', LPAD(CONCAT(" + number + "), 13, '0')) AS uuid)";
  const int64_t length = std::min(column.type.max_length, column.type.max_bytes / 4);
  return length > 0xFFFF ? text : "LEFT(" + text + ", " + std::to_string(length) + ")";
}

// Numbers the rows that will change or go, and so give up their unique values.
std::string list_leaving_rows(Staging& stage, const std::vector<size_t>& updated) {
  std::string helper = stage.create_helper(stage.key_columns(), stage.key);
  const auto add = [&](int64_t before, const std::string& from_where) {
    return stage.session.execute("INSERT INTO " + helper + " SELECT ROW_NUMBER() OVER () + " +
                                 std::to_string(before) + ", " +
                                 stage.dialect.list(stage.key, "d.") + " FROM " + from_where);
  };
  add(add(0, changing_rows(stage, updated)), stage.missing_rows());
  return helper;
}

}  // namespace

bool may_trade_unique_values(const WritePlan& plan) {
  return plan.replaces_by_key && std::ranges::any_of(plan.table.indexes, [&](const Index& index) {
           return index.unique && !contains_all(index.columns, plan.names_at(plan.key));
         });
}

std::optional<Counts> write_past_unique_values(Staging& stage, const Staging::Step& step,
                                               const std::vector<size_t>& updated) {
  Counts counts;
  const auto refusal = stage.session.attempt([&] { counts = step(stage.live); });
  if (!refusal) return counts;
  if (!refusal->duplicate || updated.empty()) return {};
  const Join leaving{stage.table, list_leaving_rows(stage, updated), stage.same_key()};
  std::vector<size_t> freed;
  // The other indexes matter only if a row that is about to go holds a value that is wanted.
  for (const bool of_all : {false, true}) {
    const std::vector<size_t> tried = std::exchange(freed, columns_to_free(stage, updated, of_all));
    if (freed == tried) continue;
    for (const StandIn way : {StandIn::null, StandIn::above, StandIn::below}) {
      const Staging::Step with_stand_ins = [&](const std::string& rows) {
        std::vector<Assignment> values;
        for (const size_t at : freed)
          values.push_back({stage.plan.columns[at].name, stand_in(stage, at, way)});
        stage.session.execute(stage.dialect.update(leaving, values, "TRUE"));
        return step(rows);
      };
      if (auto written = stage.try_step(with_stand_ins, stage.live)) return written;
    }
  }
  return {};
}

int64_t update_in_passes(Staging& stage, const Staging::Step& update) {
  stage.index_ordinals();
  const int64_t last = stage.last_ordinal();
  int64_t updated = 0;
  bool backwards = false;
  for (int64_t before = -1, refused = 1; refused > 0 && updated > before; backwards = !backwards) {
    before = updated;
    refused = 0;
    const auto attempt = [&](int64_t begin, int64_t end) {
      const std::string rows = backwards ? stage.live_between(last + 2 - end, last + 2 - begin)
                                         : stage.live_between(begin, end);
      return stage.session.attempt([&] { updated += update(rows).updated; });
    };
    isolate_refusals(1, last + 1, attempt, [&](int64_t, const Refusal&) { ++refused; });
  }
  return updated;
}

}  // namespace rowlift::sql
