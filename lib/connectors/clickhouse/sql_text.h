#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "connector/change_position.h"
#include "connector/table.h"

namespace rowlift::clickhouse {

std::string literal(std::string_view text);
std::string identifier(std::string_view name);
std::string identifier(const TableName& name);
// The value of a mirror's version column for a change of this change id.
std::string version_of(ChangeId change_id);

// Reads "a, `b c`" as the server prints it, up to the end or to a closing parenthesis. Nothing if
// an item is not a plain name.
std::optional<Names> parse_names(std::string_view list);

}  // namespace rowlift::clickhouse
