#pragma once

#include <vector>

#include "task/state/stored_state.h"
#include "task/task.h"

// Rows below a watermark were loaded under earlier columns and expressions. These notice a change.
namespace rowlift {

std::vector<LoadedColumn> loaded_columns(const Task& task, const Plan& plan);

// The destination columns whose old rows no longer hold what the task would load.
struct ColumnChanges {
  Names added;
  Names rewritten;  // By another expression or view.
  Names retyped;
  Names dropped;  // The table still has them, but nothing fills them.

  bool needs_refill() const { return !added.empty() || !rewritten.empty() || !retyped.empty(); }
};

// Nothing has changed if `before` is not known. Call it before the source's snapshot is taken.
ColumnChanges compare_columns(const Task& task, const Plan& plan,
                              const std::vector<LoadedColumn>& before,
                              const std::vector<LoadedColumn>& now);

// Throws schema_drift for a dropped column, or returns the warning that on_schema_drift asks for.
std::optional<std::string> check_dropped_columns(const Task& task, const ColumnChanges& changes);

// Throws schema_drift if the task cannot bring its old rows up to date. `old_rows` selects them.
void require_refillable(Task& task, const Plan& plan, const ColumnChanges& changes,
                        const Filter& old_rows, Transaction& transaction);

// Has a history table take the new values into its current versions.
void plan_refill(const ColumnChanges& changes, Plan& plan);

}  // namespace rowlift
