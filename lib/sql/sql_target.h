#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sql/position_table.h"

namespace rowlift::sql {

// A pipeline's way into one table. Rows gather in memory, and a flush sends them within the sink's
// transaction: straight into the table, or in `upsert` through a temporary one.
class SqlTarget final : public Target {
 public:
  // `gathered` is told the size of each write, and may flush.
  SqlTarget(SinkConnection& connection, TargetLayout layout,
            std::function<void(size_t bytes)> gathered);

  void begin_snapshot(bool replace) override;
  void write(const TargetRows& rows) override;
  void truncate(Mark mark) override;
  void add_columns(const std::vector<ColumnInfo>& columns) override;
  Mark durable() const override { return durable_.value_or(Mark()); }

  void flush();
  void save(const TargetState& state);  // Flushes first.
  void committed(Mark mark);

 private:
  struct Gathered {
    Buffer wire;
    std::vector<size_t> ends;
    Column keys;  // These two only when merging.
    std::vector<uint8_t> deleted;
  };

  bool merges() const { return layout_.mode == WriteMode::upsert && !in_snapshot_; }
  std::vector<ColumnInfo> staged_columns() const;
  RowWriter& writer();
  void gather_keys(const TargetRows& rows);
  std::vector<uint8_t> last_of_each_key() const;
  void send(const std::vector<uint8_t>& wanted);
  void merge();
  void apply_stage(int64_t live, int64_t deleted);
  void drop_stage();

  SinkConnection& connection_;
  Session& session_;
  const Dialect& dialect_;
  TargetLayout layout_;
  std::function<void(size_t)> report_gathered_;
  PositionTable positions_;
  const std::string table_;  // Both quoted.
  const std::string stage_;

  std::optional<Mark> durable_;
  bool in_snapshot_ = false;
  bool surely_has_rows_ = false;
  std::unique_ptr<RowWriter> writer_;
  Gathered gathered_;
  Column deleted_flags_;
  size_t stage_bytes_ = 0;  // All that the stage has held; zero while there is none.
};

}  // namespace rowlift::sql
