#pragma once

#include "config/task_spec.h"
#include "core/cancellation.h"
#include "verify/verdict.h"

namespace rowlift {

// Compares what the task's source holds now with its destination. Writes to neither.
Verdict verify_task(const TaskSpec& spec, Cancellation& cancellation);

}  // namespace rowlift
