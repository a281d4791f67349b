#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/problem.h"

namespace rowlift::config {

// A YAML value with its aliases resolved. Unlike yaml-cpp's own tree it keeps repeated keys, and
// tells a written `null` from a value that was left out.
struct Node {
  enum class Kind { empty, null, scalar, list, map };

  Kind kind = Kind::empty;
  Position at;
  std::string text;            // Of a scalar.
  std::vector<Node> children;  // A list's items, or a map's keys and values in turn.
  bool tagged = false;         // Written after a `!tag`.
  bool in_braces = false;      // A map written as {...}.
  bool inherited = false;      // A task of a list has it from the top level.
  // Of a value that was merged into a map with a `uri` of its own: the `uri` that it stood beside.
  std::string written_beside;
};

// The value of a map's key, if it has one.
const Node* entry_of(const Node& map, std::string_view key);

// A copy of `value`, an entry of the map `from`, for merging into the map `into`.
Node merged_value(const Node& value, const Node& from, const Node& into);

// Parses one document. On a syntax error, or on runaway nesting or aliases, adds one problem that
// quotes nothing from the text and returns nothing.
std::optional<Node> parse_yaml(const std::string& text, Problems& problems);

}  // namespace rowlift::config
