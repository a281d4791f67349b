#pragma once

#include <optional>

#include "task/load.h"

// What the runner of whole loads and the runner of resumable ones do alike, in its order.
namespace rowlift {

// The only writes that come before the transaction, and so outlast a failure.
void prepare_destination(Task& task, Plan& plan, Report& report);

// Nothing for a task with no watermark. It comes before the source's snapshot is taken.
std::optional<TaskPosition> find_position(Task& task, Plan& plan, Report& report,
                                          bool reads_all = false);
// In place of that, for a repair: keeps the read from passing the watermark.
void limit_repair(const Task& task, Plan& plan);
// Has the rows of a task with no key go through a stage, if the table may hold some of them.
void stage_if_rows_may_meet(TaskPosition& position, Plan& plan);
// Drops the plan's comparison if the read is only of recent rows, or the table is empty.
void settle_comparison(const Task& task, const std::optional<TaskPosition>& position, Plan& plan);
// Refuses a run that resumes nothing and would insert rows again.
void refuse_doubling(const Task& task, const std::optional<TaskPosition>& position);

void run_pre_sql(const TaskSpec& spec, Transaction& transaction);
void run_post_sql(const TaskSpec& spec, Transaction& transaction);

}  // namespace rowlift
