#include "connectors/mysql/binlog/overlap.h"

namespace rowlift::binlog {

// Leaves out the rows that changed, and gives their last versions at the end.
class Overlap::PatchedReader final : public Reader {
 public:
  PatchedReader(const Overlap& overlap, std::unique_ptr<Reader> snapshot)
      : overlap_(overlap), snapshot_(std::move(snapshot)), next_(overlap.latest_.begin()) {}

  bool next(Batch& batch) override {
    while (!is_read_ && snapshot_->next(batch)) {
      drop_changed(batch);
      if (batch.rows > 0) return true;
    }
    is_read_ = true;
    batch.reset(overlap_.fixed_width_.size());
    for (; next_ != overlap_.latest_.end() && batch.bytes_read < kBatchBytes; ++next_) {
      if (const auto& place = next_->second) copy(overlap_.parts_[place->part], place->row, batch);
    }
    return batch.rows > 0;
  }

  void cancel() override { snapshot_->cancel(); }

 private:
  bool has_changed(const Batch& batch, size_t row) {
    overlap_.write_key(batch, row, key_);
    return overlap_.latest_.contains(key_);
  }

  void drop_changed(Batch& batch) {
    size_t first = 0;
    while (first < batch.rows && !has_changed(batch, first)) ++first;
    if (first == batch.rows) return;
    Batch kept;
    kept.reset(batch.columns.size());
    for (size_t row = 0; row < batch.rows; ++row) {
      if (!has_changed(batch, row)) copy(batch, row, kept);
    }
    batch = std::move(kept);
  }

  void copy(const Batch& from, size_t row, Batch& to) const {
    for (size_t at = 0; at < to.columns.size(); ++at) {
      const Column& column = from.columns[at];
      to.columns[at].add_row(column, row, overlap_.fixed_width_[at]);
      if (!overlap_.fixed_width_[at]) to.bytes_read += column.bytes(row).size();
      to.bytes_read += sizeof(int64_t);
    }
    ++to.rows;
  }

  const Overlap& overlap_;
  std::unique_ptr<Reader> snapshot_;
  decltype(latest_)::const_iterator next_;
  std::string key_;
  bool is_read_ = false;
};

void Overlap::add(TableChanges changes, Offset end) {
  if (changes.changes.empty() || changes.changes.front().change_id.transaction >= end) return;
  if (parts_.empty()) {
    const std::vector<ColumnInfo>& columns = changes.table->columns;
    for (const ColumnInfo& column : columns)
      fixed_width_.push_back(is_fixed_width(column.type.kind));
    for (const std::string& name : key_) key_columns_.push_back(position_of(columns, name).value());
  }
  std::string key;
  for (size_t row = 0; row < changes.changes.size(); ++row) {
    const Change& change = changes.changes[row];
    if (change.change_id.transaction >= end) break;
    write_key(changes.rows, row, key);
    const bool stays =
        change.operation == Operation::insert || change.operation == Operation::update;
    latest_[key] = stays ? std::optional(RowPlace{parts_.size(), row}) : std::nullopt;
  }
  parts_.push_back(std::move(changes.rows));
}

std::unique_ptr<Reader> Overlap::applied_to(std::unique_ptr<Reader> snapshot) const {
  if (is_empty()) return snapshot;
  return std::make_unique<PatchedReader>(*this, std::move(snapshot));
}

void Overlap::write_key(const Batch& rows, size_t row, std::string& out) const {
  out.clear();
  for (const size_t at : key_columns_) rows.columns[at].append_key_part(row, fixed_width_[at], out);
}

}  // namespace rowlift::binlog
