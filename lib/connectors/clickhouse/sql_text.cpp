#include "connectors/clickhouse/sql_text.h"

#include <algorithm>

namespace rowlift::clickhouse {
namespace {

constexpr std::string_view kEscapeLetters = "0bfnrt";
constexpr std::string_view kEscapedBytes{"\0\b\f\n\r\t", kEscapeLetters.size()};

std::string quoted(std::string_view text, char change_id) {
  std::string out(1, change_id);
  for (const char byte : text) {
    if (byte == change_id || byte == '\\') out += '\\';
    out += byte;
  }
  return out + change_id;
}

// Takes one name off the front of `list`.
std::string take_name(std::string_view& list) {
  if (!list.starts_with('`')) {
    const std::string_view name = list.substr(0, list.find_first_of(" ,()"));
    list.remove_prefix(name.size());
    return std::string(name);
  }
  std::string name;
  size_t at = 1;
  for (; at < list.size() && list[at] != '`'; ++at) {
    const bool escaped = list[at] == '\\' && at + 1 < list.size();
    if (escaped) ++at;
    const size_t letter = escaped ? kEscapeLetters.find(list[at]) : std::string_view::npos;
    name += letter == std::string_view::npos ? list[at] : kEscapedBytes[letter];
  }
  list.remove_prefix(std::min(at + 1, list.size()));
  return name;
}

}  // namespace

std::string literal(std::string_view text) { return quoted(text, '\''); }

std::string identifier(std::string_view name) { return quoted(name, '`'); }

std::string identifier(const TableName& name) {
  return identifier(name.schema) + "." + identifier(name.name);
}

std::string version_of(ChangeId change_id) {
  return "bitShiftLeft(toUInt128(" + std::to_string(change_id.transaction) + "), 64) + " +
         std::to_string(change_id.step);
}

std::optional<Names> parse_names(std::string_view list) {
  Names names;
  while (!list.empty() && !list.starts_with(')')) {
    if (!names.empty()) {
      if (!list.starts_with(", ")) return {};
      list.remove_prefix(2);
    }
    names.push_back(take_name(list));
  }
  return names;
}

}  // namespace rowlift::clickhouse
