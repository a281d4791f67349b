#pragma once

#include <optional>

#include "load/modes.h"

// What the runner of whole loads and the runner of resumable ones do alike, in its order.
namespace rowlift {

// The only writes that come before the transaction, and so outlast a failure.
void prepare_destination(Task& task, Plan& plan, Report& report);

// Takes the task's turn at its table. Throws if the run is a shard that has been fenced.
void take_turn(const Task& task, const Plan& plan, Transaction& transaction, const Report& report);

// Nothing for a task with no watermark.
std::optional<TaskPosition> find_position(const Task& task, const Plan& plan,
                                          Transaction& transaction, Report& report);
// Refuses a run that resumes nothing and would insert rows again.
void refuse_doubling(const Task& task, const std::optional<TaskPosition>& position,
                     const TaskPosition::IsEmpty& is_empty);

void run_pre_sql(const TaskSpec& spec, Transaction& transaction);
Mode mode_of(const TaskSpec& spec, const Plan& plan, bool alone);
void sync_sequences(const TaskSpec& spec, const Plan& plan, Transaction& transaction,
                    Report& report);
void run_post_sql(const TaskSpec& spec, Transaction& transaction);

}  // namespace rowlift
