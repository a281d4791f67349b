#include "config/env_file.h"

#include <algorithm>

#include "config/problem.h"
#include "config/text_file.h"
#include "config/words.h"

namespace rowlift::config {
namespace {

std::string env_value(std::string_view written) {
  const std::string_view text = trim(written);
  if (!text.starts_with('"') && !text.starts_with('\'')) {
    return std::string(trim(written.substr(0, std::min(written.find(" #"), written.find("\t#")))));
  }
  const char quote = text.front();
  std::string value;
  for (size_t at = 1; at < text.size(); ++at) {
    if (text[at] == quote) {
      const std::string_view rest = trim(text.substr(at + 1));
      if (rest.empty() || rest.starts_with('#')) return value;
      break;
    }
    // As in a shell, so that one file serves both.
    const bool escapes = quote == '"' && text[at] == '\\' && at + 1 < text.size() &&
                         is_one_of(text[at + 1], "\"\\$`");
    value += text[escapes ? ++at : at];
  }
  refuse("has a quote that does not end its line", "put the whole value in one pair of quotes");
}

void read_env_line(std::string_view line, std::map<std::string, std::string>& variables) {
  if (line.empty() || line.starts_with('#')) return;
  if (line.starts_with("export ")) line.remove_prefix(line.find(' '));
  const size_t equals = line.find('=');
  const std::string name(trim(line.substr(0, equals)));
  if (equals == line.npos || name.empty() || is_digit(name[0]) ||
      !std::ranges::all_of(name, is_word_character)) {
    refuse("is not NAME=value", "correct it, or make it a # comment");
  }
  variables[name] = env_value(line.substr(equals + 1));
}

}  // namespace

std::map<std::string, std::string> read_env_file(const std::filesystem::path& path) {
  std::map<std::string, std::string> variables;
  int number = 0;
  try {
    const std::string text = read_text_file(path);
    for (const std::string_view line : split(text, '\n')) {
      ++number;
      read_env_line(trim(line), variables);
    }
  } catch (const Error& error) {
    const std::string place = number > 0 ? "line " + std::to_string(number) + " of " : "";
    throw Error(ErrorCode::invalid_file, place + path.string() + " " + error.what(), error.hint());
  }
  return variables;
}

}  // namespace rowlift::config
