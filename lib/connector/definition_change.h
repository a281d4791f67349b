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

// Throws transaction_conflict if there is a change. `what` is as in "the source query".
void refuse_migration(const std::string& what, const std::optional<std::string>& change);

}  // namespace rowlift
