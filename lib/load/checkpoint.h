#pragma once

#include <optional>
#include <string>

#include "engine/destination.h"

namespace rowlift {

// How far a load of several transactions has come. It is kept in the task's state.
struct Checkpoint {
  Names order;    // The source columns that divide the read.
  TextRow after;  // Their values in the last row that is committed.
  // The greatest incremental_column when the load began. A row above it came or changed later.
  std::optional<std::string> ceiling;
  bool reads_all = false;  // The load goes by no watermark.
  TextRow range;           // Of a backfill: --from and --to.
};

std::optional<Checkpoint> checkpoint_in(const TaskState& state);
TaskState with_checkpoint(TaskState state, const std::optional<Checkpoint>& checkpoint);

}  // namespace rowlift
