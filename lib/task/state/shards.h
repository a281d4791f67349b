#pragma once

#include <vector>

#include "report/report.h"
#include "task/task.h"

namespace rowlift {

// Into how many shards a task is divided. It is kept in the state table.
struct ShardLayout {
  int count = 0;            // Zero if none has run.
  std::vector<int> fenced;  // Earlier counts.

  static Identity identity(const Identity& whole) { return with_suffix(whole, "shards"); }
  static ShardLayout of(const std::optional<TaskState>& stored);
  TaskState state() const;
};

// Lets a shard start. The first of a new count waits for the old ones, fences them, and gives each
// new one the lowest of their watermarks.
void admit_shard(const Task& task, Report& report);

// The watermark that the task, or each of its shards, has reached. Throws source_changed.
std::optional<std::string> lowest_watermark(const Task& task);

// Call it once the transaction has its turn at the table.
void refuse_fenced_shard(const Task& task);

}  // namespace rowlift
