#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "iceberg/catalog.h"
#include "iceberg/record.h"
#include "iceberg/snapshot.h"

namespace rowlift::iceberg {

// Gathers a table's changes in files, which no reader sees until commit() makes them a snapshot.
class TableTarget final : public Target {
 public:
  // `record` is the one that the runner's position came from.
  TableTarget(Catalog& catalog, TargetLayout layout, Record record, std::string seat);

  void begin_snapshot(bool replace) override;
  void write(const TargetRows& rows) override;
  void truncate(Mark mark) override;
  void add_columns(const std::vector<ColumnInfo>& columns) override;
  Mark durable() const override { return record_.state ? record_.state->position.mark : Mark(); }

  void commit(const TargetState& state);
  const Table& table() const { return table_; }

 private:
  using Clock = std::chrono::steady_clock;

  void choose_delete_spec();
  void start_writer();
  void use_storage_of(const Table& table);
  void require_unchanged(const Table& table) const;

  Catalog& catalog_;
  TargetLayout layout_;
  Record record_;
  std::string seat_;
  Table table_;  // Its schema and its partitions are those of the files.

  std::shared_ptr<Storage> storage_;
  Properties storage_settings_;
  Clock::time_point settings_due_;

  FileChanges changes_;
  bool in_snapshot_ = false;
  std::optional<TableWriter> writer_;
};

}  // namespace rowlift::iceberg
