#include "config/variables.h"

#include <algorithm>
#include <cstdlib>

#include "config/problem.h"
#include "config/words.h"

namespace rowlift::config {
namespace {

[[noreturn]] void refuse_reference(const std::string& cause) {
  refuse(cause, "write ${NAME} or ${NAME:-default}, or $${ for a literal ${");
}

// `reference` is what stands between the braces.
Expansion::Piece look_up(std::string_view reference, const Environment& environment) {
  const size_t separator = reference.find(":-");
  const std::string name(reference.substr(0, separator));
  if (name.empty() || is_digit(name[0]) ||
      !std::all_of(name.begin(), name.end(), is_word_character)) {
    refuse_reference("has a ${...} that does not name a variable");
  }
  if (reference.find("${") != reference.npos) refuse_reference("has a variable inside a default");
  std::string value = environment(name).value_or("");
  if (!value.empty()) return {std::move(value), name, false, true};
  if (separator == reference.npos) return {"", name, true};
  return {std::string(reference.substr(separator + 2)), name};
}

}  // namespace

std::string Expansion::text() const {
  std::string joined;
  for (const Piece& piece : pieces) joined += piece.text;
  return joined;
}

bool Expansion::is_complete() const {
  return std::none_of(pieces.begin(), pieces.end(), [](const Piece& piece) { return piece.unset; });
}

Expansion expand_variables(std::string_view text, const Environment& environment) {
  Expansion expansion;
  expansion.pieces.emplace_back();
  for (size_t brought = 0; !text.empty();) {
    if (text.starts_with("$${")) {
      expansion.pieces.back().text += "${";
      text.remove_prefix(3);
    } else if (text.starts_with("${")) {
      const size_t close = text.find('}');
      if (close == text.npos) refuse_reference("has a ${ that is never closed");
      expansion.pieces.push_back(look_up(text.substr(2, close - 2), environment));
      brought += expansion.pieces.back().text.size();
      if (brought > kMostExpandedBytes) refuse("expands to more than 16 MB", "use fewer variables");
      expansion.pieces.emplace_back();
      text.remove_prefix(close + 1);
    } else {
      expansion.pieces.back().text += text.front();
      text.remove_prefix(1);
    }
  }
  return expansion;
}

std::optional<std::string> process_environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) return {};
  return value;
}

}  // namespace rowlift::config
