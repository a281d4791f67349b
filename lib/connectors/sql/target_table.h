#pragma once

#include "connectors/sql/sql_destination.h"

// What a pipeline makes and asks of a table that it writes.
namespace rowlift::sql {

TableInfo new_target_table(const WritePlan& plan);
void recognise_target(TableInfo& table);  // Sets `made_by_pipeline` and `id`.

void check_target_table(const WritePlan& plan);
Names check_target_rows(SqlDestination& destination, const WritePlan& plan);  // Returns warnings.

}  // namespace rowlift::sql
