#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/task_spec.h"
#include "connector/destination.h"
#include "connector/source.h"
#include "task/modes/mode.h"

namespace rowlift {

// Everything that a run decides before it moves a row.
struct Plan {
  Mode mode;
  Layout layout;
  // Its first columns feed the layout's, in order. Of its filter, only the shard is set.
  ReadRequest request;
  std::vector<bool> refuses_null;            // By layout column: the client checks it.
  std::vector<size_t> shown_key;             // The layout columns that name a row in messages.
  std::optional<size_t> incremental;         // A position in request.columns.
  std::vector<size_t> added_by_expressions;  // Layout columns, which may differ in every read.

  bool creates = false;                   // A transform's target, for the first time or anew.
  std::vector<ColumnInfo> added_columns;  // History columns that the table lacks.
  bool stages = false;
  bool reconciles = false;
  bool truncates = false;

  // The read of keys alone, for a run that acts on missing ones and does not read every row.
  std::shared_ptr<const Plan> key_scan;
  // The same for a backfill, of the rows past its range: one of them may supersede a row within it.
  std::shared_ptr<const Plan> newer_keys;
  std::vector<size_t> order;  // The source columns by which commit_every_rows divides the read.
  bool sorts_read = false;    // No index serves that order, so one read goes through all rows.

  // In the database: pairs of a loaded column and the source value that it must equal.
  bool in_database = false;
  std::vector<std::pair<size_t, size_t>> checked_columns;

  std::vector<std::string> warnings;

  bool is_keyed() const { return !layout.key.empty(); }
};

// What planning knows of the two sides.
struct PlanInput {
  const TaskSpec& spec;
  const SourceInfo& source;
  const TableInfo& table;          // With its inbound keys, where the mode needs them.
  const Destination& destination;  // For its const members alone, which contact nothing.
  bool same_database = false;
  bool may_stay_in_database = true;
};

// Throws the reason why the task cannot run.
Plan make_plan(const PlanInput& input);

// A table that holds every source value, with the key and history columns that the mode needs.
TableInfo propose_table(const PlanInput& input);

// Whether the run deletes or expires rows whose key the source no longer has.
bool removes_missing(const TaskSpec& spec, const Plan& plan);

Access access_for(const TaskSpec& spec, const Plan& plan);

}  // namespace rowlift
