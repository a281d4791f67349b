#include "harness/task.h"

#include <algorithm>

namespace rowlift::test {
namespace {

std::string as_yaml(const std::string& value) {
  const bool is_word = std::all_of(value.begin(), value.end(), [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  });
  return is_word || value.starts_with("[") || value.starts_with("{") ? value : json_quote(value);
}

}  // namespace

Task::Task(const std::string& mode)
    : keys_{{"load_mode", mode}, {"source.table", "items"}, {"destination.table", "items"}} {
  if (mode == "upsert") keys_["primary_key_columns"] = "[id]";
  if (mode == "incremental") keys_["incremental_column"] = "id";
  if (mode == "historical_upsert") {
    keys_["natural_key_columns"] = "[id]";
    keys_["tracked_columns"] = "[name]";
  }
}

Task Task::with(const std::string& key, const std::string& value) const {
  Task changed = *this;
  changed.keys_[key] = value;
  return changed;
}

Task Task::without(const std::string& key) const { return with(key, ""); }

Task Task::with_default(const std::string& key, const std::string& value) const {
  return keys_.contains(key) ? *this : with(key, value);
}

Task Task::query(const std::string& sql) const {
  return without("source.table").with("source.query", sql);
}

Task Task::transform(const std::string& sql, const std::string& target) const {
  return query(sql).with("task_type", "sql_transform").with("destination.table", target);
}

std::string Task::yaml() const {
  std::string text;
  std::string open_section;
  for (const auto& [key, value] : keys_) {
    if (value.empty()) continue;
    const Strings path = split(key, ".");
    if (path.size() == 2 && path[0] != open_section) text += path[0] + ":\n";
    open_section = path[0];
    text += (path.size() == 2 ? "  " : "") + path.back() + ": " + as_yaml(value) + "\n";
  }
  return text;
}

Strings modes() { return {"full_refresh", "append", "upsert", "incremental", "historical_upsert"}; }

std::string id_column(const std::string& mode) {
  return mode == "historical_upsert" ? "id int NOT NULL" : "id int PRIMARY KEY";
}

}  // namespace rowlift::test
