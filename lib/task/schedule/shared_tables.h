#pragma once

#include <map>
#include <vector>

#include "config/task_spec.h"
#include "core/cancellation.h"
#include "core/error.h"

namespace rowlift {

// Positions in a list of tasks: the first removes rows from a table that the second then adds to.
struct ClearThenAdd {
  size_t clearing = 0;
  size_t adding = 0;
};

// Finds the tasks that write one table, however they spell it, and notes their rival_slices. Throws
// `invalid_file` if, in any order, one would remove another's rows for good. Tasks whose server
// cannot be asked are added to `unreachable`.
std::vector<ClearThenAdd> order_on_shared_tables(std::vector<TaskSpec>& tasks,
                                                 Cancellation& cancellation,
                                                 std::map<size_t, Error>& unreachable);

[[noreturn]] void refuse_wiping(const TaskSpec& wiping, const TaskSpec& wiped);

}  // namespace rowlift
