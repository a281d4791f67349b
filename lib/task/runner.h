#pragma once

#include <optional>
#include <vector>

#include "core/cancellation.h"
#include "report/report.h"
#include "task/schedule/schedule.h"

namespace rowlift {

// Runs a group to its commit, and fills in a report for each of its tasks as it goes. Throws what
// ended it otherwise; `culprit` is then the task that was at work, if one was.
void run_group(const TaskGroup& group, Cancellation& cancellation, std::vector<Report>& reports,
               std::optional<size_t>& culprit);

}  // namespace rowlift
