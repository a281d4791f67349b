#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.h"

namespace rowlift::config {

inline constexpr size_t npos = std::string_view::npos;

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
inline bool is_letter(char c) { return is_lower(c) || (c >= 'A' && c <= 'Z'); }
inline bool is_word_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
inline bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
inline bool is_one_of(char c, std::string_view set) { return set.find(c) != set.npos; }

// "a, b or c"
std::string alternatives(const std::vector<std::string_view>& names);

// The candidate that `typed` most likely misspells or abbreviates, if any is close.
std::optional<std::string_view> nearest(std::string_view typed,
                                        const std::vector<std::string_view>& candidates);

// Whether a message may quote this: it is short and has none of a URI's or a setting's punctuation.
bool is_quotable(std::string_view text);

}  // namespace rowlift::config
