#pragma once

#include <vector>

#include "config/task_spec.h"
#include "core/cancellation.h"
#include "verify/verdict.h"

namespace rowlift {

// Mends the tables whose verdict shows a difference, and replaces each of those verdicts with a new
// one. `verdicts` has one for each task. Linked tables share a transaction, as in a run.
void repair_tasks(const std::vector<TaskSpec>& tasks, std::vector<Verdict>& verdicts,
                  Cancellation& cancellation);

}  // namespace rowlift
