#pragma once

#include <string_view>

#include "core/buffer.h"
#include "core/value_text.h"

// The text format that COPY and LOAD DATA share: fields between tabs, a newline after each row, \N
// for NULL, and a backslash before the letter for a tab, newline, return or backslash.
namespace rowlift::sql {

// Writes at most twice the size of `field`, and returns the end.
char* write_escaped(std::string_view field, char* out);

void append_unescaped(std::string_view field, Buffer& out);

inline bool is_null_field(std::string_view field) { return field == "\\N"; }

// Takes the first field, still escaped, and its separator off `rows`.
std::string_view take_field(std::string_view& rows);

TextRow split_row(std::string_view row);

}  // namespace rowlift::sql
