#include "load/source_identity.h"

#include "core/text.h"
#include "load/column_names.h"
#include "report/json_line.h"

namespace rowlift {

std::string describe_source(const Task& task) {
  const TaskSpec& spec = task.spec;
  const Selection& selection = spec.selection;
  const auto unless_empty = [](const std::string& text) {
    return text.empty() ? Json(nullptr) : Json(trim(text));
  };
  const std::string column =
      spec.incremental_column
          ? task.source_info.columns[incremental_column(spec, task.source_info)].name
          : "";
  Json source = {{"server", task.source_info.server},
                 {"table", unless_empty(selection.table ? selection.table->display() : "")},
                 {"query", unless_empty(selection.query)},
                 {"where", unless_empty(selection.where)},
                 {"column", column.empty() ? Json(nullptr) : Json(column)}};
  for (const Expression& expression : selection.expressions) {
    if (same_ignoring_case(expression.name, column)) source["expression"] = trim(expression.sql);
  }
  if (!spec.destination_where.empty()) source["destination_where"] = trim(spec.destination_where);
  return json_line(source);
}

bool has_no_watermark_column(const TaskState& stored) {
  const Json source = Json::parse(stored.source, nullptr, false);
  return source.is_object() && source.contains("column") && source["column"].is_null();
}

std::optional<std::string> change_of_source(const Task& task, const TaskState& stored) {
  const Json then = Json::parse(stored.source, nullptr, false);
  const Json now = Json::parse(describe_source(task));
  Names changes;
  for (const std::string part :
       {"server", "table", "query", "where", "column", "expression", "destination_where"}) {
    const Json old = then.is_object() ? then.value(part, Json()) : Json();
    const Json value = now.value(part, Json());
    if (old != value)
      changes.push_back("its " + part + " was " + excerpt(json_line(old)) + " and is now " +
                        excerpt(json_line(value)));
  }
  if (changes.empty()) return {};
  return join(changes, "; ");
}

void require_same_source(const Task& task, const TaskState& stored) {
  const std::optional<std::string> change = change_of_source(task, stored);
  if (!change) return;
  throw Error(ErrorCode::source_changed,
              "the watermark of task " + task.spec.name + " belongs to another source: " + *change,
              "Keep it with `rowlift state adopt FILE`, forget it with `rowlift state reset FILE`, "
              "or give this task a name of its own.");
}

}  // namespace rowlift
