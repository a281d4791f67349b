#pragma once

#include <map>
#include <string>

namespace rowlift {

// Adds values that no message may quote, each with the name of the variable that brought it. Call
// it before any other thread starts to report.
void add_secrets(const std::map<std::string, std::string>& variables_by_value);

// `text` with ${NAME} in place of each such value, or of the start of one that was cut short.
std::string redacted(const std::string& text);

}  // namespace rowlift
