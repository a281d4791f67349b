#pragma once

#include <memory>
#include <string>

#include "connector/destination.h"
#include "connectors/sql/dialect.h"
#include "connectors/sql/session.h"
#include "connectors/sql/state_table.h"

namespace rowlift::sql {

// How long a run waits for its task's lock: enough for a server to notice a killed predecessor.
inline constexpr int kTaskLockSeconds = 2;

// The parts of a Transaction that both families share.
class SqlTransaction : public Transaction {
 public:
  SqlTransaction(Session& session, const Dialect& dialect, const TaskIdentity& identity);

  std::optional<Refusal> attempt(const std::function<void()>& work) override;
  bool is_empty(const TablePart& part) override;
  std::optional<std::string> least(const TablePart& part, const ColumnInfo& column) override;
  std::unique_ptr<RowWriter> writer(const Layout& layout) override;
  std::unique_ptr<Stage> stage(const Layout& layout, RejectSink reject) override;
  void adopt_history(const Layout& layout, const std::string& instant) override;
  std::optional<TaskState> load_state(const TaskIdentity& identity) override;
  void save_state(const TaskIdentity& identity, const TaskState& state) override;
  void forget_state(const TaskIdentity& identity) override;

 protected:
  // `table` is quoted. A stage takes every column of the layout and then the ordinal.
  virtual std::unique_ptr<RowWriter> make_writer(const std::string& table, const Layout& layout,
                                                 bool staged) = 0;

  int64_t delete_all(const TablePart& part);
  StateTable state_of(const TaskIdentity& identity) { return {session_, dialect_, identity}; }
  // Returns if the commit whose reply was lost took effect, and throws if not or if nobody knows.
  static void settle_lost_commit(const std::function<std::optional<bool>()>& find_out);

  const TaskIdentity identity_;  // Of the task that began it.
  std::optional<TaskIdentity> saved_state_;

 private:
  Session& session_;
  const Dialect& dialect_;
  int stages_ = 0;
};

// The parts of a Destination that both families share.
class SqlDestination : public Destination {
 public:
  void check_history(const Layout& layout) override;
  void check_slice(const Layout& layout) override;
  ColumnInfo derive_column(const std::string& name, const Type& from, ColumnUse use) const override;
  std::string create_statement(const TableInfo& table) const override;
  std::string add_statement(const TableName& table,
                            const std::vector<ColumnInfo>& columns) const override;
  std::string state_table_statement(const TableName& name) const override;
  std::string schema_statement(const std::string& schema) const override;
  std::string foreign_key_statement(const ForeignKey& key) const override;
  void add_columns(const TableName& table, const std::vector<ColumnInfo>& columns) override;
  bool is_empty(const TablePart& part) override;
  void prepare_state_table(const TableName& name) override;
  std::optional<TaskState> peek_state(const TaskIdentity& identity) override;
  std::map<std::string, TaskState> peek_watermarks(const TaskIdentity& identity) override;

 protected:
  virtual Session& session() = 0;
  virtual const Dialect& dialect() const = 0;
  // Runs `work` in a transaction of its own, under the settings of a load.
  virtual void briefly(const std::function<void()>& work) = 0;
};

// The columns that a writer fills, in the order in which it encodes them.
std::vector<ColumnInfo> written_columns(const Layout& layout, bool staged);

}  // namespace rowlift::sql
