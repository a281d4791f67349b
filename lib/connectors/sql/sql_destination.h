#pragma once

#include "connector/destination.h"
#include "connectors/sql/dialect.h"
#include "connectors/sql/session.h"

namespace rowlift::sql {

// A database to write to, for tasks and for pipelines. Each family supplies what it does in its own
// way.
class SqlDestination : public Destination {
 public:
  explicit SqlDestination(Role role) : role_(role) {}

  TableInfo describe(const TableName& name, const Access& access) final;
  Names check(const WritePlan& plan, bool scans) final;
  ColumnInfo derive_column(const std::string& name, const Type& from, ColumnUse use) const final;
  std::string render(const SchemaChange& change) const final;
  void apply(const SchemaChange& change) final;
  std::optional<TextRow> first_row(const TablePart& part) final;
  std::map<std::string, State> load_states(const Identity& identity, bool of_all_tasks) final;
  std::unique_ptr<Transaction> begin(const std::vector<Identity>& writers) final;

  virtual Session& session() = 0;
  virtual const Dialect& dialect() const = 0;
  virtual bool has_table(const TableName& name) = 0;

  // The rest of these are for pipelines. A stamp is as TargetDefinition's.
  virtual std::string stamp_of(const TableName& name) = 0;
  // Waits for a migration of the table to end, keeps another from starting until the transaction
  // ends, and returns the stamp.
  virtual std::string hold_definition(const WritePlan& plan) = 0;
  // Holds it as long as the connection lasts. False if the wait runs out.
  virtual bool lock_target(const TableName& name) = 0;
  // `table` is quoted. With `numbered`, each row ends with its ordinal.
  virtual std::unique_ptr<RowWriter> writer(const std::string& table,
                                            const std::vector<ColumnInfo>& columns,
                                            bool numbered) = 0;

 protected:
  virtual TableInfo read_definition(const TableName& name) = 0;
  virtual void find_references(TableInfo& table, bool for_deleting) = 0;
  virtual bool has_schema(const std::string& schema) = 0;
  virtual void check_access(const WritePlan& plan) = 0;
  virtual std::unique_ptr<Transaction> begin_task(const Identity& identity) = 0;
  // Runs `work` under the settings of a load: in the open transaction, or else in one of its own.
  virtual void briefly(const std::function<void()>& work) { work(); }

  const Role role_;

 private:
  void check_slice(const WritePlan& plan);
  void add_columns(const AddColumns& change);
  void create_state_table(const TableName& name);
};

// Throws if a delete from the table could reach a table that the user cannot see.
void require_visible_references(const TableInfo& table);

}  // namespace rowlift::sql
