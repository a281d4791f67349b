#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/table.h"

namespace rowlift::clickhouse {

std::string literal(std::string_view text);
std::string identifier(std::string_view name);
std::string identifier(const TableName& name);

// Reads "a, `b c`" as the server prints it, up to the end or to a closing parenthesis. Nothing if
// an item is not a plain name.
std::optional<Names> parse_names(std::string_view list);

}  // namespace rowlift::clickhouse
