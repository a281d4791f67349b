#include <algorithm>

#include "core/text.h"
#include "task/plan/column_names.h"
#include "task/plan/planning.h"

namespace rowlift {
namespace {

std::vector<size_t> key_at_source(const Plan& plan) {
  std::vector<size_t> key;
  for (const size_t at : plan.write.key) key.push_back(plan.request.columns[at]);
  return key;
}

// The first of the source's indexes, primary ones before others, that suits and is wholly read.
template <typename Suits>
std::optional<std::vector<size_t>> source_index(const SourceInfo& source, const Suits& suits) {
  std::vector<Index> indexes = source.indexes;
  std::ranges::stable_sort(indexes, std::greater{}, &Index::primary);
  for (const Index& index : indexes) {
    if (!index.partial && !index.prefix && contains_all(names_of(source.columns), index.columns) &&
        suits(index)) {
      return require_columns(source.columns, index.columns, "", "");
    }
  }
  return {};
}

Names names_at(const SourceInfo& source, const std::vector<size_t>& columns) {
  Names names;
  for (const size_t column : columns) names.push_back(source.columns[column].name);
  return names;
}

// All the rows of a key must fall into one part, so that the right one of them wins.
std::vector<size_t> choose_order(const PlanInput& input, const Plan& plan) {
  const SourceInfo& source = input.source;
  if (!plan.is_keyed()) {
    return source_index(source, [](const Index& index) { return index.is_key(); })
        .value_or(std::vector{incremental_column(input.spec, source)});
  }
  // A column that an expression adds, such as a tenant, is often in the key and in no index.
  const Names key = names_at(source, key_at_source(plan));
  return source_index(source,
                      [&](const Index& index) {
                        return index.unique ? contains_all(key, index.columns)
                                            : same_set(key, index.columns);
                      })
      .value_or(key_at_source(plan));
}

// A stored row that has incremental_column tells by itself that it is newer than a backfill's. That
// of a history table does not: it keeps the value from its last tracked change.
bool needs_newer_keys(const PlanInput& input, const Plan& plan) {
  if (!input.spec.scope.to || !plan.write.rank) return false;
  const std::vector<size_t>& read = plan.request.columns;
  const size_t column = read[*plan.write.rank];
  const auto at = static_cast<size_t>(std::ranges::find(read, column) - read.begin());
  const Kind kind = input.source.columns[column].type.kind;
  return plan.write.history || at >= plan.write.loaded ||
         plan.write.columns[at].type.kind != kind || !(is_number(kind) || is_calendar(kind));
}

void plan_order(const PlanInput& input, Plan& plan) {
  plan.order = choose_order(input, plan);
  for (const size_t at : plan.order) {
    const ColumnInfo& column = input.source.columns[at];
    if (column.type.kind != Kind::json && column.type.kind != Kind::other) continue;
    throw Error(ErrorCode::type_mismatch,
                "commit_every_rows goes by the order of " + column.name + ", and " +
                    column.type.name + " has none that rowlift can rely on",
                "Remove commit_every_rows, or cast the column to text in source.expressions.");
  }
  const Names names = names_at(input.source, plan.order);
  if (TableInfo{.indexes = input.source.indexes}.is_indexed_by(names)) return;
  // A server may sort labels in one order and compare them in another, and no checkpoint fits that.
  const bool has_labels = std::ranges::any_of(plan.order, [&](size_t at) {
    const Kind kind = input.source.columns[at].type.kind;
    return kind == Kind::enumeration || kind == Kind::set;
  });
  plan.sorts_read = !has_labels && !needs_newer_keys(input, plan);
  if (!plan.sorts_read) {
    plan.warnings.push_back("the source has no index on (" + join(names) +
                            "), so each commit of commit_every_rows scans it");
  }
}

// Two keys that the destination takes for one may arrive in different transactions.
void guard_keys(const PlanInput& input, Plan& plan) {
  WritePlan& write = plan.write;
  for (const size_t at : write.spellings) {
    const ColumnInfo& from = input.source.columns[plan.request.columns[at]];
    if (at >= write.loaded) {
      throw Error(ErrorCode::type_mismatch,
                  "different values of the key column " + from.name + " " + from.type.name +
                      " may become one at the destination, which a load in parts could not notice",
                  "Give the column the same type on both sides, or load it in one transaction.");
    }
  }
}

}  // namespace

void plan_parts(const PlanInput& input, Plan& plan) {
  const TaskSpec& spec = input.spec;
  if (spec.limits.commit_every_rows) plan_order(input, plan);
  if (const auto& shard = spec.scope.shard)
    plan.request.filter.shard = {key_at_source(plan), shard->index, shard->count};
  if (!spec.loads_in_parts()) return;
  guard_keys(input, plan);
  if (plan.write.table.refers_to_itself()) {
    plan.warnings.push_back(
        plan.write.table.name.display() +
        " refers to itself, so a row is refused if its parent comes in a later commit");
  }
}

void plan_key_scans(const PlanInput& input, Plan& plan) {
  if (needs_newer_keys(input, plan)) plan.newer_keys = std::make_shared<Plan>(plan_key_scan(plan));
  if (!plan.removes_missing || plan.write.finds_missing) return;
  Plan scan = plan_key_scan(plan);
  // Its last column then says where to find a row that the table lacks.
  if (input.spec.watermark.column && input.spec.watermark.on_late_row != OnLateRow::ignore)
    keep_source_value(input, incremental_column(input.spec, input.source), scan);
  plan.key_scan = std::make_shared<Plan>(std::move(scan));
}

Plan plan_key_scan(const Plan& plan) {
  Plan scan{
      .write = {.table = plan.write.table,
                .method = Write::keys,
                .slice = plan.write.slice,
                .loaded = plan.write.key.size(),
                .finds_missing = true,
                .stages = true},
      .request = {
          .columns = key_at_source(plan), .keeps_order = false, .parallel = plan.request.parallel}};
  for (const size_t at : plan.write.key) {
    scan.write.key.push_back(scan.write.columns.size());
    scan.write.columns.push_back(plan.write.columns[at]);
    scan.refuses_null.push_back(false);
  }
  return scan;
}

}  // namespace rowlift
