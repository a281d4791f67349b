#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rowlift::config {

using Environment = std::function<std::optional<std::string>(const std::string&)>;

// Text with its variables expanded, in pieces, so that a URI can encode what they brought.
struct Expansion {
  struct Piece {
    std::string text;
    std::string variable;  // Empty for text that was written out.
    bool unset = false;    // Unset or empty, with no default.
    bool from_environment = false;
  };
  std::vector<Piece> pieces;  // Written text and variables in turn; written text at both ends.

  std::string text() const;
  bool has_variables() const { return pieces.size() > 1; }
  bool is_complete() const;
};

// The most text that the values of one file may come to.
inline constexpr size_t kMostExpandedBytes = size_t{16} << 20;

// Expands ${VAR}, ${VAR:-default} and $${, once. Throws Error on a malformed reference.
Expansion expand_variables(std::string_view text, const Environment& environment);

std::optional<std::string> process_environment(const std::string& name);

}  // namespace rowlift::config
