#include "config/task_spec.h"

#include <algorithm>

#include "core/text.h"

namespace rowlift {
namespace {

void fill_in_table(std::string& text, const std::string& name) {
  for (size_t at = 0; (at = text.find(kTablePlaceholder, at)) != std::string::npos;
       at += name.size())
    text.replace(at, kTablePlaceholder.size(), name);
}

}  // namespace

std::string_view name_of(TaskType type) {
  switch (type) {
    case TaskType::table_copy: return "table_copy";
    case TaskType::sql_extract_load: return "sql_extract_load";
    case TaskType::sql_transform: return "sql_transform";
  }
  return {};
}

std::string_view name_of(LoadMode mode) {
  switch (mode) {
    case LoadMode::full_refresh: return "full_refresh";
    case LoadMode::append: return "append";
    case LoadMode::upsert: return "upsert";
    case LoadMode::incremental: return "incremental";
    case LoadMode::historical_upsert: return "historical_upsert";
  }
  return {};
}

bool TaskSpec::is_called(std::string_view pattern) const {
  return matches_pattern(pattern, name) ||
         (selection.table && (matches_pattern(pattern, selection.table->name) ||
                              matches_pattern(pattern, selection.table->display())));
}

TaskSpec for_table(TaskSpec spec, const std::string& name) {
  spec.has_wildcard = false;
  if (spec.selection.table) spec.selection.table->name = name;
  fill_in_table(spec.destination_table.schema, name);
  fill_in_table(spec.destination_table.name, name);
  std::string file_name = name;
  std::ranges::replace_if(
      file_name, [](char c) { return c == '/' || static_cast<unsigned char>(c) < ' '; }, '_');
  fill_in_table(spec.name, file_name);
  if (spec.rejects_file) {
    std::string path = spec.rejects_file->string();
    fill_in_table(path, file_name);
    spec.rejects_file = path;
  }
  return spec;
}

bool matches_pattern(std::string_view pattern, std::string_view name) {
  const std::vector<std::string_view> parts = split(pattern, '*');
  if (parts.size() <= 1) return pattern == name;
  if (!name.starts_with(parts.front())) return false;
  name.remove_prefix(parts.front().size());
  for (size_t at = 1; at + 1 < parts.size(); ++at) {
    const size_t found = name.find(parts[at]);
    if (found == name.npos) return false;
    name.remove_prefix(found + parts[at].size());
  }
  return name.ends_with(parts.back());
}

}  // namespace rowlift
