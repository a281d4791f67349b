#include "config/task_list.h"

#include <algorithm>

#include "config/placeholders.h"
#include "config/sql_text.h"
#include "config/value_reader.h"
#include "config/words.h"

namespace rowlift::config {
namespace {

const Node* source_table_of(const Node& task) {
  const Node* source = entry_of(task, "source");
  return source != nullptr ? entry_of(*source, "table") : nullptr;
}

void mark_inherited(Node& node) {
  node.inherited = true;
  for (Node& child : node.children) mark_inherited(child);
}

// Every task gets a copy of what it inherits, so the file's own size is no bound.
struct Weight {
  size_t values = 0;
  size_t bytes = 0;

  void add(const Node& node) {
    ++values;
    bytes += node.text.size() + node.written_beside.size();
    for (const Node& child : node.children) add(child);
  }
  bool is_too_great() const { return values > 500'000 || bytes > kMostExpandedBytes; }
};

// Whether `own` has another of the keys that say the same thing as `key`.
bool has_rival(const Node& own, std::string_view key) {
  using Rivals = std::vector<std::string_view>;
  for (const Rivals& rivals :
       {Rivals{"table", "query", "query_file"}, Rivals{"password", "password_file"}}) {
    if (std::ranges::count(rivals, key) == 0) continue;
    return std::ranges::any_of(rivals, [&](std::string_view rival) {
      const Node* value = entry_of(own, rival);
      return value != nullptr && value->kind != Node::Kind::null;
    });
  }
  return false;
}

// Maps merge, anything else replaces, and null unsets. `name` is the key that holds the two maps.
Node merged(const Node& shared, const Node& own, std::string_view name) {
  Node result{.kind = Node::Kind::map, .at = own.at, .in_braces = own.in_braces};
  const bool is_endpoint = name == "source" || name == "destination";
  for (size_t i = 0; i + 1 < shared.children.size(); i += 2) {
    const std::string& key = shared.children[i].text;
    if (entry_of(own, key) != nullptr || (is_endpoint && has_rival(own, key))) continue;
    result.children.insert(result.children.end(),
                           {shared.children[i], merged_value(shared.children[i + 1], shared, own)});
  }
  for (size_t i = 0; i + 1 < own.children.size(); i += 2) {
    const Node& key = own.children[i];
    const Node& value = own.children[i + 1];
    const bool is_a_choice = name.empty() && key.text == "zero_dates";
    if (value.kind == Node::Kind::null && !is_a_choice) continue;
    const Node* base = entry_of(shared, key.text);
    const bool merges =
        value.kind == Node::Kind::map && base != nullptr && base->kind == Node::Kind::map;
    result.children.insert(result.children.end(),
                           {key, merges ? merged(*base, value, key.text) : value});
  }
  return result;
}

// The tasks that lead from `task` back to one that is on `path`, if any do.
bool find_circle(const std::vector<TaskSpec>& tasks, size_t task, std::vector<size_t>& path,
                 std::vector<bool>& cleared) {
  if (cleared[task]) return false;
  const auto earlier = std::ranges::find(path, task);
  if (earlier != path.end()) {
    path.erase(path.begin(), earlier);
    return true;
  }
  path.push_back(task);
  for (const std::string& wanted : tasks[task].depends_on) {
    for (size_t other = 0; other < tasks.size(); ++other) {
      if (other != task && !tasks[other].source.has_wildcard && tasks[other].is_called(wanted) &&
          find_circle(tasks, other, path, cleared)) {
        return true;
      }
    }
  }
  path.pop_back();
  cleared[task] = true;
  return false;
}

}  // namespace

std::optional<std::vector<Node>> listed_tasks(const Node& root, Problems& problems) {
  const Node* list = entry_of(root, "tasks");
  if (list == nullptr) return {};
  Node shared{.kind = Node::Kind::map, .at = root.at};
  for (size_t i = 0; i + 1 < root.children.size(); i += 2) {
    const Node& key = root.children[i];
    if (key.text != "tasks") {
      shared.children.insert(shared.children.end(), {key, root.children[i + 1]});
    } else if (&root.children[i + 1] != list) {
      problems.add(key.at, "tasks is already set", "make one list of the two");
    } else if (list->kind != Node::Kind::list || list->children.empty()) {
      problems.add(key.at, "tasks must be a list of at least one task",
                   "start each entry with a dash");
    }
  }
  mark_inherited(shared);

  std::vector<Node> tasks;
  if (list->kind != Node::Kind::list) return tasks;
  Weight weight;
  for (const Node& entry : list->children) {
    if (entry.kind == Node::Kind::map) {
      weight.add(tasks.emplace_back(merged(shared, entry, "")));
      if (weight.is_too_great()) throw TooMuchText(entry.at);
    } else {
      problems.add(entry.at, "an entry of tasks must be a map of keys",
                   "write it as in `- source: {table: orders}`");
    }
  }
  // A wildcard at the top level stands for its tables even if no entry inherits it.
  const Node* table = source_table_of(shared);
  const auto inherits_table = [](const Node& task) {
    const Node* own = source_table_of(task);
    return own != nullptr && own->inherited;
  };
  if (table != nullptr && has_wildcard(table->text) && std::ranges::none_of(tasks, inherits_table))
    tasks.insert(tasks.begin(), shared);
  return tasks;
}

void check_task_list(const std::vector<TaskSpec>& tasks, const std::vector<Position>& places,
                     Problems& problems) {
  const auto has_name = [](const TaskSpec& task) {
    return !task.source.has_wildcard && !holds_schema(task.name);
  };
  const bool all_known = std::ranges::all_of(tasks, has_name);
  std::vector<std::string_view> names;
  for (size_t at = 0; at < tasks.size(); ++at) {
    if (!has_name(tasks[at])) continue;
    if (std::ranges::count(names, tasks[at].name) > 0) {
      problems.add(places[at], "an earlier task is called " + tasks[at].name + " too",
                   "give each a name of its own");
    }
    names.push_back(tasks[at].name);
  }
  for (size_t at = 0; at < tasks.size() && all_known; ++at) {
    for (const std::string& wanted : tasks[at].depends_on) {
      if (std::ranges::any_of(tasks, [&](const TaskSpec& task) { return task.is_called(wanted); }))
        continue;
      problems.add(places[at],
                   "depends_on names " + (is_quotable(wanted) ? "'" + wanted + "'" : "something") +
                       ", which is no task of this file",
                   suggest(wanted, names));
    }
  }
  std::vector<bool> cleared(tasks.size());
  for (size_t at = 0; at < tasks.size(); ++at) {
    std::vector<size_t> circle;
    if (!find_circle(tasks, at, circle, cleared)) continue;
    std::string chain;
    for (const size_t task : circle) chain += tasks[task].name + " -> ";
    problems.add(places[circle[0]], "depends_on goes in a circle: " + chain + tasks[circle[0]].name,
                 "remove one of these");
    return;
  }
}

}  // namespace rowlift::config
