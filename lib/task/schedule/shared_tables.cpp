#include "task/schedule/shared_tables.h"

#include "connectors/registry/registry.h"
#include "core/text.h"
#include "task/modes/mode.h"
#include "task/task.h"

namespace rowlift {
namespace {

bool removes_rows(const TaskSpec& task) {
  const Mode mode = mode_of(task);
  return mode.deletes || mode.expires;
}

// Whether they overlap shows only in the rows.
bool have_other_slices(const TaskSpec& task, const TaskSpec& other) {
  const std::string& slice = task.destination.where;
  return !slice.empty() && !other.destination.where.empty() && slice != other.destination.where;
}

// For SchemeInfo::cuts_long_names.
std::string first_63_bytes(std::string name) {
  constexpr size_t kLongestName = 63;
  if (name.size() <= kLongestName) return name;
  name.resize(kLongestName);
  while (!is_utf8(name)) name.pop_back();
  return name;
}

// Asks the servers which table each task's destination is.
class TableIds {
 public:
  TableIds(const std::vector<TaskSpec>& tasks, Cancellation& cancellation,
           std::map<size_t, Error>& unreachable)
      : tasks_(tasks), cancellation_(cancellation), unreachable_(unreachable) {}

  bool are_same(size_t left, size_t right) {
    const std::optional<std::string> id = of(left);
    return id && id == of(right);
  }

 private:
  std::optional<std::string> of(size_t at) {
    const TaskSpec& task = tasks_[at];
    const Spelling spelling{task.destination.endpoint.uri, task.destination.table.schema,
                            task.destination.table.name};
    try {
      if (!ids_.contains(spelling) && !unreachable_.contains(at)) ids_.emplace(spelling, ask(task));
    } catch (const Error& error) {
      unreachable_.emplace(at, error);
    }
    if (unreachable_.contains(at)) return {};
    return ids_.at(spelling);
  }

  std::string ask(const TaskSpec& task) const {
    const TableInfo table =
        Connector(task, cancellation_).destination()->describe(task.destination.table, {});
    if (table.exists) return table.id;
    const bool cuts_names = scheme_info(task.destination.endpoint.scheme).cuts_long_names;
    return table.database_id + "\n" + table.name.schema + "\n" +
           (cuts_names ? first_63_bytes(table.name.name) : table.name.name);
  }

  using Spelling = std::tuple<std::string, std::string, std::string>;

  const std::vector<TaskSpec>& tasks_;
  Cancellation& cancellation_;
  std::map<size_t, Error>& unreachable_;
  std::map<Spelling, std::string> ids_;
};

}  // namespace

std::vector<ClearThenAdd> order_on_shared_tables(std::vector<TaskSpec>& tasks,
                                                 Cancellation& cancellation,
                                                 std::map<size_t, Error>& unreachable) {
  // Only tables of like names can be one, so most files ask no server.
  std::map<std::string, std::vector<size_t>> by_name;
  for (size_t at = 0; at < tasks.size(); ++at)
    by_name[to_lower(first_63_bytes(tasks[at].destination.table.name))].push_back(at);
  TableIds ids(tasks, cancellation, unreachable);
  std::vector<ClearThenAdd> order;
  for (const auto& [name, places] : by_name) {
    for (const size_t other : places) {
      for (const size_t at : places) {
        if (at == other || !removes_rows(tasks[at]) || !ids.are_same(at, other)) continue;
        if (have_other_slices(tasks[at], tasks[other])) {
          tasks[at].destination.rival_slices[tasks[other].name] = tasks[other].destination.where;
          tasks[other].destination.rival_slices[tasks[at].name] = tasks[at].destination.where;
          continue;
        }
        // Only a task that reads everything each time can put its rows back.
        if (removes_rows(tasks[other]) || tasks[other].watermark.column)
          refuse_wiping(tasks[at], tasks[other]);
        order.push_back({at, other});
      }
    }
  }
  return order;
}

void refuse_wiping(const TaskSpec& wiping, const TaskSpec& wiped) {
  throw Error(
      ErrorCode::invalid_file,
      "the tasks " + wiped.name + " and " + wiping.name + " write the same table, " +
          wiping.destination.table.display() + ", and " + wiping.name +
          " would remove the rows of " + wiped.name,
      "Give each a table of its own, as with '{schema}_{table}' (some servers cut names to 63 "
      "bytes), or a slice of its own with destination.where.");
}

}  // namespace rowlift
