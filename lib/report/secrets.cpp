#include "report/secrets.h"

#include <algorithm>
#include <cctype>

#include "core/text.h"

namespace rowlift {
namespace {

constexpr size_t kShortestSecret = 4;    // Anything shorter occurs in most messages by chance.
constexpr size_t kShortestFragment = 6;  // Anything shorter must stand as a word of its own.
constexpr size_t kTellingStart = 32;     // So much of a value is hidden whatever follows it.

// In lower case, since a server may fold what it takes for a name.
std::map<std::string, std::string>& known_secrets() {
  static std::map<std::string, std::string> secrets;
  return secrets;
}

// How much of `secret` is quoted at `at`.
size_t quoted_part(std::string_view text, size_t at, std::string_view secret) {
  const auto length =
      static_cast<size_t>(std::ranges::mismatch(secret, text.substr(at)).in1 - secret.begin());
  const std::string_view after = text.substr(at + length);
  if (length < secret.size()) {
    // A server may cut the SQL that it quotes.
    const bool is_cut = after.starts_with("' at line") || after.starts_with("...");
    return length >= kTellingStart || (is_cut && length >= kShortestSecret) ? length : 0;
  }
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0; };
  const bool in_word = (at > 0 && is_word(text[at - 1])) || (!after.empty() && is_word(after[0]));
  return length < kShortestFragment && in_word ? 0 : length;
}

}  // namespace

void add_secrets(const std::map<std::string, std::string>& variables_by_value) {
  for (const auto& [value, variable] : variables_by_value) {
    if (value.size() >= kShortestSecret) known_secrets().emplace(to_lower(value), variable);
  }
}

std::string redacted(const std::string& text) {
  const std::map<std::string, std::string>& secrets = known_secrets();
  if (secrets.empty()) return text;
  const std::string lower = to_lower(text);
  std::string shown;
  for (size_t at = 0; at < text.size();) {
    const std::string start = lower.substr(at, kShortestSecret);
    size_t longest = 0;
    std::string variable;
    for (auto secret = secrets.lower_bound(start);
         secret != secrets.end() && secret->first.starts_with(start); ++secret) {
      const size_t length = quoted_part(lower, at, secret->first);
      if (length <= longest) continue;
      longest = length;
      variable = secret->second;
    }
    shown += longest > 0 ? "${" + variable + "}" : text.substr(at, 1);
    at += std::max<size_t>(longest, 1);
  }
  return shown;
}

}  // namespace rowlift
