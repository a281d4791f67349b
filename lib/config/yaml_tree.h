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
};

// Parses one document. On a syntax error, or on runaway nesting or aliases, adds one problem that
// quotes nothing from the text and returns nothing.
std::optional<Node> parse_yaml(const std::string& text, Problems& problems);

}  // namespace rowlift::config
