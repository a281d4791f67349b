#pragma once

#include <memory>
#include <string>
#include <vector>

#include "connector/target_definition.h"
#include "connectors/sql/position_table.h"

namespace rowlift::sql {

// A pipeline's way into one table. Rows gather in memory, and a flush sends them within the sink's
// transaction: straight into the table, or in `upsert` through a temporary one.
class SqlTarget final : public Target {
 public:
  // What a target needs of its sink.
  class Owner {
   public:
    virtual ~Owner() = default;

    virtual void note_gathered(size_t bytes) = 0;  // The size of each write. It may flush.
    // The table as it is now, with the foreign keys that refer to it.
    virtual TableInfo describe_with_references(const TableName& name) = 0;
    virtual bool awaits_snapshot(const TableName& name) const = 0;
  };

  SqlTarget(SinkConnection& connection, TargetLayout layout, Owner& owner);

  const TableName& name() const { return layout_.table.name; }
  bool has_position() const { return durable_.has_value(); }

  void begin_snapshot(bool replace) override;
  void write(const TargetRows& rows) override;
  void truncate(ChangeId change_id) override;
  void add_columns(const std::vector<ColumnInfo>& columns) override;
  std::vector<std::optional<TextRow>> read_stored(const RowLookup& lookup) override;
  ChangeId durable() const override { return durable_.value_or(ChangeId()); }

  void flush();
  void save(const TargetState& state);  // Flushes first.
  void committed(ChangeId change_id);
  void transaction_ended() { is_held_ = false; }

 private:
  struct Gathered {
    Buffer wire;
    std::vector<size_t> ends;
    Column keys;  // These two only when merging.
    std::vector<uint8_t> deleted;
  };

  bool merges() const { return layout_.mode == WriteMode::upsert && !in_snapshot_; }
  void confirm_definition(const std::vector<ColumnInfo>& added);
  void hold();
  void collect_referrers(const TableName& parent, std::vector<ForeignKey>& keys);
  void clear_for_snapshot();
  std::vector<ColumnInfo> staged_columns() const;
  RowWriter& writer();
  void gather_keys(const TargetRows& rows);
  std::vector<uint8_t> last_of_each_key() const;
  void send(const std::vector<uint8_t>& wanted);
  void merge();
  void apply_stage(int64_t live, int64_t deleted);
  Join stage_join() const;
  bool update_from_stage(int64_t live);
  void insert_from_stage();
  bool may_replace_rows();
  void drop_stage();

  SinkConnection& connection_;
  Session& session_;
  const Dialect& dialect_;
  TargetLayout layout_;
  Owner& owner_;
  TargetDefinition definition_;
  PositionTable positions_;
  const std::string table_;  // Both quoted.
  const std::string stage_;

  std::optional<ChangeId> durable_;
  bool is_held_ = false;  // By the present transaction.
  bool in_snapshot_ = false;
  bool surely_has_rows_ = false;
  std::unique_ptr<RowWriter> writer_;
  Gathered gathered_;
  Column deleted_flags_;
  size_t stage_bytes_ = 0;  // All that the stage has held; zero while there is none.
};

}  // namespace rowlift::sql
