#include "task/write/old_rows.h"

#include <algorithm>

namespace rowlift {

OldRows::OldRows(const Plan& plan, Transaction& transaction, Report& report)
    : plan_(plan),
      transaction_(transaction),
      report_(report),
      layout_{.table = plan.layout.table, .slice = plan.layout.slice} {
  if (plan.layout.spared_key.empty()) return;
  // Also the columns that the task does not load.
  layout_.columns = layout_.table.columns;
  std::erase_if(layout_.columns, [](const ColumnInfo& column) { return column.generated; });
  layout_.loaded = layout_.columns.size();
  for (const std::string& name : plan.layout.names_at(plan.layout.spared_key))
    layout_.key.push_back(position_of(layout_.columns, name).value());
  stage_ = transaction.stage(layout_, {});
  stage_->create();
}

void OldRows::spare(int64_t ordinal, const TextRow& key) {
  if (stage_ && std::ranges::find(key, std::optional<std::string>()) == key.end()) {
    stage_->keep_key(ordinal, key);
  } else {
    ++without_key_;
  }
}

void OldRows::spare_staged(const RejectedRow& row) {
  TextRow key;
  for (const size_t at : plan_.layout.spared_key) key.push_back(row.values[at]);
  spare(row.ordinal, key);
}

void OldRows::save() {
  if (stage_) unsaved_ = transaction_.attempt([&] { stage_->save_stored_rows(); });
}

void OldRows::restore() {
  int64_t restored = 0;
  try {
    if (unsaved_) throw Refusal(*unsaved_);
    if (stage_) restored = stage_->restore_kept_rows();
  } catch (const Refusal& refusal) {
    throw Error(ErrorCode::row_error,
                "a row was rejected, and its stored row cannot stay in " +
                    layout_.table.name.display() + " beside the new rows: " + refusal.what(),
                "Correct the rows in " + report_.rejects_file.value_or("the rejects file") +
                    ", or delete their stored rows. Nothing was changed.");
  }
  if (auto& deleted = report_.written.deleted) *deleted -= restored;
  if (without_key_ == 0) return;
  report_.warn(std::to_string(without_key_) +
               " of the rejected rows had no key to find a stored row by, so what the table held "
               "for them is gone" +
               (stage_ || plan_.creates ? "" : "; primary_key_columns would keep it"));
}

}  // namespace rowlift
