#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/task_spec.h"
#include "connector/source.h"

namespace rowlift {

std::vector<size_t> require_columns(const std::vector<ColumnInfo>& columns, const Names& names,
                                    const std::string& key, const std::string& whose);

// The destination name that each source column asks for, after column_map.
Names wanted_names(const TaskSpec& spec, const SourceInfo& source);

// The position of incremental_column among the source's. Refuses a type with no usable order.
size_t incremental_column(const TaskSpec& spec, const SourceInfo& source);

}  // namespace rowlift
