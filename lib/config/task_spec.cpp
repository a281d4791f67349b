#include "config/task_spec.h"

#include <algorithm>

#include "config/placeholders.h"
#include "core/text.h"

namespace rowlift {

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

// One piece may lie inside another, so the longest wins, and what it became is not searched again.
std::string TaskSpec::as_written(std::string text) const {
  for (size_t at = 0; at < text.size();) {
    const std::pair<std::string, std::string>* longest = nullptr;
    for (const auto& piece : written_sql) {
      if (text.compare(at, piece.first.size(), piece.first) == 0 &&
          (longest == nullptr || piece.first.size() > longest->first.size()))
        longest = &piece;
    }
    if (longest != nullptr) text.replace(at, longest->first.size(), longest->second);
    at += longest != nullptr ? longest->second.size() : 1;
  }
  return text;
}

bool TaskSpec::is_called(std::string_view pattern) const {
  return matches_pattern(pattern, name) ||
         (source.selection.table && (matches_pattern(pattern, source.selection.table->name) ||
                                     matches_pattern(pattern, source.selection.table->display())));
}

TaskSpec for_table(TaskSpec spec, const std::string& name) {
  spec.source.has_wildcard = false;
  if (spec.source.selection.table) spec.source.selection.table->name = name;
  fill_in(spec, kTablePlaceholder, name);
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
