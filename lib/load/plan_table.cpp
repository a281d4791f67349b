#include <algorithm>

#include "core/text.h"
#include "load/column_names.h"
#include "load/planning.h"

namespace rowlift {
namespace {

bool same_columns(const TableInfo& left, const TableInfo& right) {
  return std::ranges::equal(left.columns, right.columns, [](const auto& first, const auto& second) {
    return first.name == second.name && holds_every(first.type, second.type) &&
           holds_every(second.type, first.type);
  });
}

// A refresh copies the source's primary key, if the destination can index all of each value.
std::vector<size_t> copied_key(const PlanInput& input) {
  const auto primary = std::ranges::find_if(input.source.indexes, &Index::primary);
  if (input.spec.load_mode != LoadMode::full_refresh || primary == input.source.indexes.end())
    return {};
  std::vector<size_t> key;
  for (const std::string& name : primary->columns) {
    const auto at = position_of(input.source.columns, name);
    if (!at) return {};
    const Type& type = input.source.columns[*at].type;
    const Type indexed =
        input.destination.derive_column(name, type, {primary->columns.size()}).type;
    const Type plain = input.destination.derive_column(name, type, {}).type;
    if (indexed.max_length < std::min({plain.max_length, plain.max_bytes, type.max_length}))
      return {};
    key.push_back(*at);
  }
  return key;
}

bool has_hooks(const TaskSpec& spec) { return !spec.pre_sql.empty() || !spec.post_sql.empty(); }

void plan_rebuild(const PlanInput& input, Plan& plan) {
  const TableInfo& old = input.table;
  const TableInfo proposed = propose_table(input);
  const bool attached =
      old.has_triggers || old.filters_rows || !old.inbound.empty() || !old.outbound.empty();
  if (same_columns(old, proposed)) {
    plan.creates =
        !attached && !has_hooks(input.spec) && input.destination.capabilities().swaps_tables;
    return;
  }
  if (attached) {
    throw Error(ErrorCode::dependent_objects,
                "the query's columns differ from those of " + old.name.display() +
                    ", and rebuilding it would lose its triggers, policies or foreign keys",
                "Drop those first, or alter the table to match the query.");
  }
  plan.creates = true;
  plan.layout.table = proposed;
  for (const Index& index : old.indexes) {
    if (!index.primary)
      plan.warnings.push_back("the query's columns changed, so " + old.name.display() +
                              " is rebuilt without its index " + index.name);
  }
}

}  // namespace

TableInfo propose_table(const PlanInput& input) {
  const TaskSpec& spec = input.spec;
  const bool keeps_history = spec.load_mode == LoadMode::historical_upsert;
  TableInfo table{.name = input.table.name,
                  .made_by_transform = spec.task_type == TaskType::sql_transform};
  for (const std::string& name : wanted_names(spec, input.source)) table.columns.push_back({name});
  std::vector<size_t> key =
      require_columns(table.columns, key_names(spec), key_setting(spec), "the loaded columns");
  if (key.empty()) key = copied_key(input);

  for (size_t at = 0; at < table.columns.size(); ++at) {
    const ColumnInfo& from = input.source.columns[at];
    const bool in_key = std::ranges::find(key, at) != key.end();
    const ColumnUse use{in_key ? key.size() + (keeps_history ? 1 : 0) : 0, input.same_database};
    table.columns[at] = input.destination.derive_column(table.columns[at].name, from.type, use);
    table.columns[at].nullable =
        !in_key && (from.nullable || (spec.zero_dates_to_null && from.type.allows_zero_dates));
  }
  Index primary{.primary = true, .unique = true};
  for (const size_t at : key) primary.columns.push_back(table.columns[at].name);
  if (keeps_history) {
    std::vector<ColumnInfo> added = history_columns(input);
    added[0].nullable = added[1].nullable = false;
    primary.columns.push_back(added[1].name);
    table.columns.insert(table.columns.end(), added.begin(), added.end());
  }
  if (!key.empty()) table.indexes.push_back(primary);
  return table;
}

void choose_table(const PlanInput& input, Plan& plan) {
  const TableInfo& table = input.table;
  const std::string name = table.name.display();
  const bool transforms = input.spec.task_type == TaskType::sql_transform;
  if (!table.exists && !transforms) {
    throw Error(
        ErrorCode::table_not_found, "destination: the table " + name + " does not exist",
        "Check its name and letter case, or create it: `rowlift ddl FILE` prints the statement.");
  }
  if (!table.unsupported.empty()) {
    throw Error(ErrorCode::unsupported_table, "the destination " + name + " " + table.unsupported,
                "Load an ordinary, transactional table.");
  }
  if (table.exists && table.id == input.source.table_id) {
    throw Error(ErrorCode::same_table, "the destination " + name + " is the source table itself",
                "Name another table or database as the destination.");
  }
  plan.creates = !table.exists;
  plan.layout.table = table.exists ? table : propose_table(input);
  if (transforms && table.made_by_transform && input.spec.load_mode == LoadMode::full_refresh &&
      input.spec.destination_where.empty()) {
    plan_rebuild(input, plan);
  }
  if (plan.creates && has_hooks(input.spec) && !input.destination.capabilities().truncates) {
    throw Error(
        ErrorCode::unsupported_table,
        "creating " + name + " would commit, so pre_sql and post_sql cannot share its transaction",
        "Create or alter the table first: `rowlift ddl FILE` prints the statement.");
  }
}

}  // namespace rowlift
