#include "authoring/draft.h"

#include <algorithm>

#include "core/json.h"
#include "core/text.h"

namespace rowlift {
namespace {

bool is_plain_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  });
}

std::string yaml_text(std::string text) {
  if (is_plain_word(text) && !same_ignoring_case(text, "null")) return text;
  for (size_t at = 0; (at = text.find("${", at)) != std::string::npos; at += 3)
    text.insert(at, "$");
  return json_string(text);
}

std::string yaml_list(const Names& names) { return "[" + join(names, ", ", yaml_text) + "]"; }

std::string yaml_table(const TableName& table) {
  const auto part = [](const std::string& name) {
    return name.find_first_of(".\"`*{") == std::string::npos && trim(name) == name
               ? name
               : enclose(name, '"');
  };
  if (table.schema.empty()) return yaml_text(part(table.name));
  const std::string both = part(table.schema) + "." + part(table.name);
  return is_plain_word(table.schema) && is_plain_word(table.name) ? both : yaml_text(both);
}

const ColumnInfo* find_change_time(const SourceInfo& table) {
  const auto marks_changes = [](const ColumnInfo& column) {
    const std::string name = to_lower(column.name);
    const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
    return is_timestamp(column.type.kind) &&
           (column.moves_on_update || has("update") || has("modif") || has("changed"));
  };
  const auto found = std::ranges::find_if(table.columns, marks_changes);
  return found == table.columns.end() ? nullptr : &*found;
}

Names mode_lines(const SourceInfo& table) {
  const auto primary = std::ranges::find_if(table.indexes, &Index::primary);
  if (primary == table.indexes.end()) {
    return {"load_mode: full_refresh    # It has no primary key to match rows by."};
  }
  const std::string key = "primary_key_columns: " + yaml_list(primary->columns);
  const ColumnInfo* changed = find_change_time(table);
  if (changed != nullptr && !changed->nullable) {
    return {"load_mode: upsert", key,
            "incremental_column: " + yaml_text(changed->name) + "    # Every change must set it.",
            "lookback_seconds: 300    # Longer than your longest transaction.",
            "# delete_missing: true    # Also removes the rows that the source has deleted."};
  }
  Names lines = {"load_mode: full_refresh", key};
  const std::optional<size_t> id = position_of(table.columns, primary->columns.front());
  if (changed != nullptr) {
    lines.push_back("# If " + yaml_text(changed->name) +
                    " is never NULL, use load_mode: upsert with it as incremental_column.");
  } else if (primary->columns.size() == 1 && id && is_whole(table.columns[*id].type.kind)) {
    lines.push_back(
        "# If rows are only added, use load_mode: incremental with incremental_column: " +
        yaml_text(primary->columns.front()));
  }
  return lines;
}

std::string side_lines(const std::string& section, const std::string& variable,
                       const DraftSide& side) {
  return section + ":\n  uri: " + json_string(side.uri) + "\n  " +
         (side.needs_password ? "" : "# ") + "password: ${" + variable + "}\n";
}

std::string opening_comment(const std::vector<DraftTable>& tables) {
  const bool lacks_some = !std::ranges::all_of(tables, &DraftTable::is_at_destination);
  return std::string("# Proposed by rowlift init. Check each load_mode, then:\n") +
         (lacks_some ? "#   rowlift ddl FILE     prints the tables for you to create\n" : "") +
         "#   rowlift plan FILE    checks everything, and writes nothing\n"
         "#   rowlift run FILE\n";
}

}  // namespace

std::string draft_task_file(const DraftSide& source, const DraftSide& destination,
                            const std::vector<DraftTable>& tables) {
  const std::string from = side_lines("source", "SOURCE_PASSWORD", source);
  const std::string to = side_lines("destination", "DESTINATION_PASSWORD", destination);
  const DraftTable& first = tables.front();
  if (tables.size() == 1) {
    return opening_comment(tables) + from + "  table: " + yaml_table(first.name) + "\n" + to +
           "  table: " + yaml_table({"", first.name.name}) + "\n" +
           join(mode_lines(first.info), "\n") + "\n";
  }
  std::string text = opening_comment(tables) + from + to + "tasks:\n";
  for (const DraftTable& table : tables) {
    text += "  - source: {table: " + yaml_table(table.name) +
            "}\n    destination: {table: " + yaml_table({"", table.name.name}) + "}\n    " +
            join(mode_lines(table.info), "\n    ") + "\n";
  }
  return text;
}

}  // namespace rowlift
