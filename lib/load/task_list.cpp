#include "load/task_list.h"

#include <algorithm>

#include "core/text.h"
#include "load/column_names.h"
#include "load/task.h"

namespace rowlift {
namespace {

std::vector<TaskSpec> matches_of(const TaskSpec& wildcard, const std::vector<TaskSpec>& listed,
                                 Cancellation& cancellation) {
  const TableName& pattern = wildcard.selection.table.value();
  TableList found = Connector(wildcard, cancellation).source()->list_tables(pattern.schema);
  const auto schema_of = [&](const TableName& table) {
    return table.schema.empty() ? found.default_schema : table.schema;
  };
  std::erase_if(found.tables, [&](const std::string& name) {
    return !matches_pattern(pattern.name, name) || name.starts_with("_rowlift_") ||
           name == wildcard.state_table.name;
  });
  if (found.tables.empty()) {
    throw Error(ErrorCode::table_not_found, "source: no table matches " + pattern.display(),
                "Check the schema, the letter case, and that the user may see its tables.");
  }
  std::ranges::sort(found.tables);
  std::vector<TaskSpec> matches;
  for (const std::string& name : found.tables) {
    const auto excludes = [&](const std::string& excluded) {
      return matches_pattern(excluded, name) ||
             matches_pattern(excluded, schema_of(pattern) + "." + name);
    };
    const auto overrides = [&](const TaskSpec& other) {
      const std::optional<TableName>& table = other.selection.table;
      return !other.has_wildcard && other.source.uri == wildcard.source.uri && table &&
             table->name == name && schema_of(*table) == schema_of(pattern);
    };
    if (std::ranges::any_of(wildcard.exclude, excludes) || std::ranges::any_of(listed, overrides))
      continue;
    // So does an entry that takes the match's name, such as a query in place of the table.
    TaskSpec match = for_table(wildcard, name);
    const auto replaces = [&](const TaskSpec& other) {
      return !other.has_wildcard && other.name == match.name &&
             other.destination_table == match.destination_table;
    };
    if (std::ranges::none_of(listed, replaces)) matches.push_back(std::move(match));
  }
  return matches;
}

void require_called(const std::vector<TaskSpec>& tasks, const std::string& pattern, ErrorCode code,
                    const std::string& who) {
  if (std::ranges::any_of(tasks, [&](const TaskSpec& task) { return task.is_called(pattern); }))
    return;
  throw Error(
      code, who + " names " + excerpt(pattern) + ", which is no task of the file",
      "Choose from: " + join(tasks, ", ", [](const TaskSpec& task) { return task.name; }) + ".");
}

void check_names(const std::vector<TaskSpec>& tasks) {
  for (const TaskSpec& task : tasks) {
    if (std::ranges::count(tasks, task.name, &TaskSpec::name) > 1) {
      throw Error(
          ErrorCode::invalid_file, "more than one task is called " + task.name,
          "Give each wildcard a name of its own, such as 'sales_{table}', or use source.exclude.");
    }
    for (const std::string& wanted : task.depends_on)
      require_called(tasks, wanted, ErrorCode::invalid_file, "depends_on of " + task.name);
  }
}

void check_shardable(const TaskSpec& task) {
  const auto refuse = [&](const std::string& why) {
    throw Error(ErrorCode::usage, "--shard cannot divide the task " + task.name + ", which " + why,
                "Shard a task that copies by key and removes nothing: upsert, historical_upsert, "
                "or incremental with primary_key_columns.");
  };
  if (task.load_mode == LoadMode::full_refresh || task.delete_missing ||
      task.history.expire_missing)
    refuse("removes rows");
  if (key_names(task).empty()) refuse("has no key");
  if (task.task_type == TaskType::sql_transform) refuse("creates its target");
}

}  // namespace

std::vector<TaskSpec> resolve_tasks(const std::vector<TaskSpec>& listed, const Names& selected,
                                    Cancellation& cancellation) {
  std::vector<TaskSpec> tasks;
  for (const TaskSpec& entry : listed) {
    for (TaskSpec& task :
         entry.has_wildcard ? matches_of(entry, listed, cancellation) : std::vector{entry})
      tasks.push_back(std::move(task));
  }
  if (tasks.empty()) {
    throw Error(ErrorCode::table_not_found, "source.exclude leaves no table to load",
                "Exclude fewer.");
  }
  check_names(tasks);
  for (const std::string& pattern : selected)
    require_called(tasks, pattern, ErrorCode::usage, "--select");
  std::erase_if(tasks, [&](const TaskSpec& task) {
    return !selected.empty() && std::ranges::none_of(selected, [&](const std::string& pattern) {
      return task.is_called(pattern);
    });
  });
  return tasks;
}

void apply_scope(std::vector<TaskSpec>& tasks, const RunScope& scope) {
  for (TaskSpec& task : tasks) {
    if (scope.is_backfill() && !task.incremental_column) {
      throw Error(ErrorCode::usage,
                  "--from and --to are values of incremental_column, and the task " + task.name +
                      " has none",
                  tasks.size() > 1 ? "Choose the tasks that have one with --select."
                                   : "Add one, or use source.where.");
    }
    if (scope.shard) check_shardable(task);
    task.scope = scope;
  }
}

}  // namespace rowlift
