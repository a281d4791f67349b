#include "config/placeholders.h"

#include <algorithm>

namespace rowlift {

bool needs_schema(const TaskSpec& spec) {
  return holds_schema(spec.name) || holds_schema(spec.destination.table.display()) ||
         holds_schema(spec.errors.rejects_file.value_or("").string());
}

void fill_in(TaskSpec& spec, std::string_view placeholder, const std::string& value) {
  const auto filled = [&](std::string text, const std::string& with) {
    for (size_t at = 0; (at = text.find(placeholder, at)) != text.npos; at += with.size())
      text.replace(at, placeholder.size(), with);
    return text;
  };
  TableName& table = spec.destination.table;
  table = {filled(table.schema, value), filled(table.name, value)};
  std::string file_name = value;
  std::ranges::replace_if(
      file_name, [](char c) { return c == '/' || static_cast<unsigned char>(c) < ' '; }, '_');
  spec.name = filled(spec.name, file_name);
  if (spec.errors.rejects_file)
    spec.errors.rejects_file = filled(spec.errors.rejects_file->string(), file_name);
}

}  // namespace rowlift
