#pragma once

#include <optional>
#include <string>

#include "load/task.h"

namespace rowlift {

// What a state belongs to, as JSON: the server, the table or query, the filters and the column.
std::string describe_source(const Task& task);

// Says how that of `stored` differs; nothing if it does not.
std::optional<std::string> change_of_source(const Task& task, const TaskState& stored);
void require_same_source(const Task& task, const TaskState& stored);

// Whether it served only to keep the checkpoints of a task with no incremental_column.
bool has_no_watermark_column(const TaskState& stored);

}  // namespace rowlift
