#include "config/words.h"

#include <algorithm>
#include <numeric>

namespace rowlift::config {
namespace {

constexpr size_t kLongestName = 64;

// Insertions, deletions, substitutions and swaps of neighbours.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  std::iota(cost[0].begin(), cost[0].end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    cost[i][0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t substitution = cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, substitution});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

std::string alternatives(const std::vector<std::string_view>& names) {
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i > 0) text += i + 1 == names.size() ? " or " : ", ";
    text += names[i];
  }
  return text;
}

std::optional<std::string_view> nearest(std::string_view typed,
                                        const std::vector<std::string_view>& candidates) {
  if (typed.size() > kLongestName) return {};
  const std::string wanted = to_lower(typed);
  std::optional<std::string_view> best;
  size_t best_distance = std::string::npos;
  for (const std::string_view candidate : candidates) {
    const size_t distance = edit_distance(wanted, candidate);
    const bool abbreviates = wanted.size() >= 4 && candidate.find(wanted) != candidate.npos;
    const bool extends = candidate.size() >= 4 && wanted.find(candidate) != wanted.npos;
    const bool close = distance * 3 <= std::max(wanted.size(), candidate.size());
    if ((close || abbreviates || extends) && distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

bool is_quotable(std::string_view text) {
  return text.size() <= kLongestName && std::all_of(text.begin(), text.end(), [](char c) {
           return is_word_character(c) || is_one_of(c, " .,+-/") ||
                  static_cast<unsigned char>(c) >= 0x80;
         });
}

}  // namespace rowlift::config
