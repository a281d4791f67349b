#include "connector/definition_change.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "core/error.h"
#include "core/text.h"

namespace rowlift {
namespace {

auto traits_of(const ColumnInfo& column) {
  return std::tie(column.type.kind, column.type.labels, column.collation, column.domain,
                  column.nullable, column.has_default, column.generated, column.insert_only,
                  column.replaces_null, column.moves_on_update);
}

// An index that is not unique changes no result.
auto unique_indexes(const TableInfo& table) {
  std::set<std::tuple<Names, bool, bool>> indexes;
  for (const Index& index : table.indexes) {
    if (index.unique) indexes.emplace(index.columns, index.partial, index.prefix);
  }
  return indexes;
}

auto as_set(const std::vector<ForeignKey>& keys) {
  std::set<std::tuple<std::string, Names, std::string, Names, bool>> set;
  for (const ForeignKey& key : keys) {
    set.emplace(key.child.display(), key.child_columns, key.parent.display(), key.parent_columns,
                key.changes_children);
  }
  return set;
}

}  // namespace

std::optional<std::string> change_of_type(const ColumnInfo& before, const Type& after) {
  if (before.type.name == after.name) return {};
  return "its column " + before.name + " was " + before.type.name + " and is now " + after.name;
}

std::optional<std::string> change_of_columns(const std::vector<ColumnInfo>& before,
                                             const std::vector<ColumnInfo>& after) {
  if (names_of(before) != names_of(after))
    return "its columns are now (" + join(names_of(after)) + ")";
  for (size_t at = 0; at < before.size(); ++at) {
    if (auto change = change_of_type(before[at], after[at].type)) return change;
    if (traits_of(before[at]) != traits_of(after[at]))
      return "its column " + before[at].name + " was altered";
  }
  return {};
}

std::optional<std::string> change_of_definition(const TableInfo& before, const TableInfo& after) {
  if (before.exists != after.exists) return after.exists ? "it was created" : "it was dropped";
  if (before.unsupported != after.unsupported) return "it " + after.unsupported;
  if (auto change = change_of_columns(before.columns, after.columns)) return change;
  if (unique_indexes(before) != unique_indexes(after)) return "a unique index was added or dropped";
  if (as_set(before.inbound) != as_set(after.inbound) ||
      as_set(before.outbound) != as_set(after.outbound))
    return "a foreign key was added or dropped";
  const auto rules = [](const TableInfo& table) {
    return std::tuple(table.has_hidden_children, table.has_triggers, table.checks_late,
                      table.partitioned, table.filters_rows, table.made_by_transform());
  };
  if (rules(before) != rules(after)) return "its triggers, policies or owner's mark changed";
  return {};
}

void refuse_migration(const std::string& what, const std::optional<std::string>& change) {
  if (!change) return;
  throw Error(ErrorCode::transaction_conflict, what + " changed as the run started: " + *change,
              "Nothing was committed. Run the task again.");
}

}  // namespace rowlift
