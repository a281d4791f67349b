#pragma once

#include <functional>
#include <optional>
#include <string>

#include "load/checkpoint.h"
#include "load/task.h"
#include "load/watermark.h"
#include "report/report.h"

namespace rowlift {

// A value that the user gave for incremental_column, in its stored spelling. `what` names it.
std::string checked_watermark(const Task& task, const std::string& value, const std::string& what);

// Where an incremental read starts, and where it leaves the watermark.
class TaskPosition {
 public:
  using IsEmpty = std::function<bool(const TablePart&)>;

  // Throws if the stored state is not this source's, or the destination was emptied under it.
  TaskPosition(const Task& task, const Plan& plan, std::optional<TaskState> stored,
               IsEmpty is_empty);

  size_t column() const { return column_; }  // Among the source's.
  const Type& type() const { return task_.source_info.columns[column_].type; }
  const Filter& filter() const { return filter_; }
  bool reads_all() const { return reads_all_; }
  // The stored one, unless this run starts over.
  const std::optional<Checkpoint>& checkpoint() const { return checkpoint_; }
  std::optional<std::string> before() const { return stored_ ? stored_->watermark : std::nullopt; }
  const std::vector<std::string>& warnings() const { return warnings_; }

  // For a run that resumes nothing: refuses a backfill or reload that would insert rows again.
  void refuse_doubling() const;

  // These ask the source. The first gives the watermark if the read has nothing past it.
  std::optional<std::string> greatest(Source& source) const;
  bool has_nulls(Source& source) const;

  // Stores the greater of the old watermark and `read`, and tells the report.
  void advance(Watermark read, bool source_has_nulls, Transaction& transaction,
               Report& report) const;

 private:
  bool is_empty(const std::optional<ValueRange>& range = {}) const;
  void start_backfill();
  void start_at_watermark();
  void refuse_doubling_backfill() const;
  void warn_if_ahead(const std::string& watermark, Report& report) const;

  const Task& task_;
  const Plan& plan_;
  size_t column_;
  std::optional<TaskState> stored_;
  IsEmpty is_empty_;
  std::optional<Checkpoint> checkpoint_;
  std::optional<std::string> start_;  // The watermark, unless the destination has lost its rows.
  Filter filter_;
  bool reads_all_ = true;
  std::vector<std::string> warnings_;
};

}  // namespace rowlift
