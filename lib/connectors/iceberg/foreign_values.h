#pragma once

#include "connector/table.h"
#include "connectors/iceberg/formats.h"
#include "connectors/iceberg/table.h"

namespace rowlift::iceberg {

// An update replaces its whole row, and would wipe what another engine stored in a column that is
// not among the `written`. Throws unsupported_table if the files' counts show such a value.
void refuse_foreign_values(Storage& storage, const Table& table,
                           const std::vector<ColumnInfo>& written);

}  // namespace rowlift::iceberg
