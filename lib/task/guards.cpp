// The checks that fail a load whose rows could all be written.

#include "task/load.h"

namespace rowlift {

void Load::require_min_rows() const {
  if (!chunk_.checks_min_rows || report_.rows_read >= spec_.limits.min_rows) return;
  throw Error(ErrorCode::too_few_rows,
              "the source returned " + std::to_string(report_.rows_read) +
                  " rows, and min_rows is " + std::to_string(spec_.limits.min_rows),
              "Check the source and its filter, or lower min_rows. Nothing was changed.");
}

void Load::require_few_missing() {
  const int64_t limit = spec_.limits.max_deleted_percent.value_or(100);
  if (limit == 100 || plan_.write.replaces_by_key) return;
  const Answer missing = write_->compare(MissingRows{present_keys_.get()});
  if (missing.rows * 100 <= missing.out_of * limit) return;
  throw Error(ErrorCode::too_many_deleted_rows,
              "the run would " + std::string(plan_.write.history ? "expire " : "delete ") +
                  std::to_string(missing.rows) + " of the " + std::to_string(missing.out_of) +
                  " rows of " + task_.table.name.display() + ", and max_deleted_percent is " +
                  std::to_string(limit),
              "Check the source and its filter. If those rows are really gone, raise "
              "max_deleted_percent for one run.");
}

// A fault that strikes every row, such as a new check, must not empty the table.
void Load::require_a_row() const {
  if (report_.rows_read == 0 || report_.rows_failed < report_.rows_read) return;
  if (!plan_.write.creates && !task_.destination->is_empty(task_.slice())) return;
  throw Error(ErrorCode::too_many_failed_rows,
              "every row that was read was rejected, so the refresh would leave " +
                  spec_.destination.table.display() + " empty",
              "Correct the rows in " + report_.rejects_file.value_or("the rejects file") +
                  ", or change the destination. Nothing was changed.");
}

void Load::require_own_slice() const {
  TablePart shared = task_.slice();
  for (const auto& rival : spec_.destination.rival_slices)
    shared.other_slices.push_back(rival.second);
  if (shared.other_slices.empty() || plan_.write.creates || task_.destination->is_empty(shared))
    return;
  for (const auto& [rival, condition] : spec_.destination.rival_slices) {
    shared.other_slices = {condition};
    if (task_.destination->is_empty(shared)) continue;
    throw Error(ErrorCode::invalid_file,
                "the tasks " + spec_.name + " and " + rival +
                    " write the same table, and some of " +
                    "its rows meet the destination.where of both, so one would remove the other's",
                "Write conditions that no row can meet together. Nothing was changed.");
  }
}

void Load::require_no_late_rows() const {
  if (spec_.watermark.on_late_row != OnLateRow::fail || report_.written.late == 0) return;
  throw Error(ErrorCode::late_row,
              std::to_string(report_.written.late) +
                  " of the source's rows came or changed at or below the watermark, and "
                  "on_late_row is fail",
              "Nothing was committed. To load them, run once with --set on_late_row=load.");
}

}  // namespace rowlift
