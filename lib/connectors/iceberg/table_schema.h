#pragma once

#include <string>
#include <vector>

#include "connector/destination.h"
#include "connectors/iceberg/table.h"

namespace rowlift::iceberg {

TableInfo info_of(const Table& table);

// As Destination::check(). `table` is null if it does not exist yet.
std::vector<std::string> check_schema(const WritePlan& plan, const Table* table);

// Refuses a table that lacks the column, or has it in a type that cannot be written.
const Field& field_for(const Table& table, const ColumnInfo& column);

nlohmann::json create_request(const WritePlan& plan);
std::string spark_statement(const WritePlan& plan);

// Proposals for Catalog::revise().
nlohmann::json propose_columns(const Table& table, const std::vector<ColumnInfo>& columns);
nlohmann::json propose_unpartitioned_spec(const Table& table);

}  // namespace rowlift::iceberg
