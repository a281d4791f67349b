#pragma once

#include "connectors/postgres/catalog.h"

namespace rowlift::postgres {

// Empties a transform's target, which was described as `existing`, and gives it the columns and the
// key of `wanted`. The table is altered and never dropped, so that it keeps its policies, grants,
// checks, indexes and publications. Throws dependent_objects if one of them would be lost.
void rebuild(Connection& connection, const Dialect& dialect, const TableInfo& existing,
             const TableInfo& wanted);

}  // namespace rowlift::postgres
