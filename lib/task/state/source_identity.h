#pragma once

#include <optional>
#include <string>

#include "task/state/stored_state.h"
#include "task/task.h"

namespace rowlift {

StoredSql stored_sql(const TaskSpec& spec, const std::string& expanded);
bool is_same_sql(const TaskSpec& spec, const StoredSql& stored, const std::string& expanded);

// What a state belongs to: the server, the table or query, the filters and the column.
Json describe_source(const Task& task);
// That of `stored`, with no variable's value in it.
Json shown_source(const TaskSpec& spec, const StoredState& stored);

// Says how that of `stored` differs; nothing if it does not.
std::optional<std::string> change_of_source(const Task& task, const StoredState& stored);
void require_same_source(const Task& task, const StoredState& stored);
[[noreturn]] void refuse_other_source(const Task& task, const std::string& change,
                                      const std::string& hint);

}  // namespace rowlift
