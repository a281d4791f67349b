#pragma once

#include <optional>
#include <string>

#include "connector/table.h"

namespace rowlift {

// These say what a migration changed that a plan may rest on; nothing if it changed none of that.
std::optional<std::string> change_of_type(const ColumnInfo& before, const Type& after);
std::optional<std::string> change_of_columns(const std::vector<ColumnInfo>& before,
                                             const std::vector<ColumnInfo>& after);
std::optional<std::string> change_of_definition(const TableInfo& before, const TableInfo& after);

}  // namespace rowlift
