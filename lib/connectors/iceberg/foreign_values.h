#pragma once

#include "connector/table.h"
#include "connectors/iceberg/formats.h"
#include "connectors/iceberg/table.h"

namespace rowlift::iceberg {

// The name of one of `fields` in which some data file has a value, by its counts of NULLs.
std::optional<std::string> first_with_values(Storage& storage, const Table& table,
                                             const std::vector<Field>& fields);

// An update replaces its whole row, and would wipe what another engine stored in a column that is
// not among the `written`. Throws unsupported_table if the files' counts show such a value.
void refuse_foreign_values(Storage& storage, const Table& table,
                           const std::vector<ColumnInfo>& written);

}  // namespace rowlift::iceberg
