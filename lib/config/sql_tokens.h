#pragma once

#include <string_view>
#include <vector>

namespace rowlift::config {

// Engines disagree on where strings and comments end.
enum class Syntax { standard, backslashes_and_hashes };

// The length of the token that `rest` starts with, or npos if it never ends.
size_t comment_length(std::string_view rest, Syntax syntax);  // 0 if it is no comment.
size_t code_length(std::string_view rest, Syntax syntax);     // A word, a string or a sign.
size_t quoted_length(std::string_view rest, size_t opening, bool backslash_escapes);

// The words, strings and signs of one statement.
std::vector<std::string_view> tokens_of(std::string_view sql, Syntax syntax);

}  // namespace rowlift::config
