#pragma once

#include "report/report.h"
#include "task/task.h"

namespace rowlift {

// Runs a task that has commit_every_rows, from its checkpoint if it has one.
void run_resumable(Task& task, Plan& plan, Report& report, bool reads_all);

// The lock that such a run holds from its first transaction to its last.
Identity whole_run_of(const Identity& identity);

}  // namespace rowlift
