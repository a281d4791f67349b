#pragma once

#include <optional>
#include <string>

#include "report/report.h"
#include "task/late/late_rows.h"
#include "task/state/loaded_columns.h"
#include "task/state/watermark.h"

namespace rowlift {

// A value that the user gave for incremental_column, in its stored spelling. `what` names it.
std::string checked_watermark(const Task& task, const std::string& value, const std::string& what);

// Where an incremental read starts, and where it leaves the watermark. Its steps come in the order
// in which they are declared.
class TaskPosition {
 public:
  using Text = std::optional<std::string>;

  // Throws if the stored state is not this source's, or the destination was emptied under it.
  // With `reads_all`, the run reads every row whatever the watermark.
  TaskPosition(Task& task, const Plan& plan, const std::optional<TaskState>& stored,
               bool reads_all = false);

  const WatermarkColumn& column() const { return column_; }
  const Filter& filter() const { return filter_; }
  bool reads_all() const { return reads_all_; }
  // The stored one, unless this run starts over.
  const std::optional<Checkpoint>& checkpoint() const { return checkpoint_; }
  Text before() const { return stored_ ? stored_->watermark : std::nullopt; }
  const std::vector<LoadedColumn>& columns() const { return columns_; }
  const ColumnChanges& changes() const { return changes_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  Overlap overlap() const { return overlap_; }
  LateRows* late_rows() { return late_ ? &*late_ : nullptr; }  // Null if none are looked for.

  // Before the source's snapshot is taken.
  void watch_transactions();
  // Before the read, unless it resumes: looks for late rows, and checks that old rows can follow a
  // change of columns.
  void survey(Transaction& transaction);
  // For a run that resumes nothing: refuses a backfill or reload that would insert rows again.
  void refuse_doubling() const;
  // For the same run, once pre_sql has run: notes where rows of a task with no key may meet again.
  void note_overlap(Transaction& transaction, const Report& report);

  // Keeps the read from passing the source's greatest value, which becomes the watermark.
  const Text& set_ceiling();
  // The state to store while a load in parts is unfinished.
  StoredState state_at(const Checkpoint& checkpoint) const;
  // Once a resumed load has come to its ceiling: goes on as a run from that watermark would.
  void continue_from(const Text& ceiling);

  // Stores the greater of the old watermark and `read`, and tells the report.
  void advance(Watermark read, Transaction& transaction, Report& report) const;

 private:
  bool is_empty(const std::optional<ValueRange>& range = {}) const;
  void start_backfill();
  void start_at_watermark(bool reads_all);
  bool was_emptied() const;
  void read_from(const Bound& bound);
  void look_for_late_rows(const StoredState& state);
  void refuse_doubling_backfill() const;
  StoredState next_state(const Text& watermark) const;
  void warn_of_missed_rows(const Text& watermark, bool saw_null, Report& report) const;

  Task& task_;
  const Plan& plan_;
  WatermarkColumn column_;
  std::optional<TaskState> as_stored_;
  std::optional<StoredState> stored_;
  Json source_;
  std::vector<LoadedColumn> columns_;
  ColumnChanges changes_;
  std::optional<Checkpoint> checkpoint_;
  Text start_;  // The watermark, unless the destination has lost its rows.
  Filter filter_;
  Bound main_read_;  // Every row that this keeps is read.
  bool reads_all_ = true;
  bool stays_at_start_ = false;
  bool source_has_nulls_ = false;
  Overlap overlap_ = Overlap::unchecked;
  std::optional<LateRows> late_;
  std::vector<std::string> warnings_;
};

}  // namespace rowlift
