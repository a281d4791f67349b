#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connector/layout.h"
#include "connector/stage.h"

namespace rowlift {

struct Capabilities {
  bool truncates = false;             // Inside a transaction.
  bool locks_in_state_table = false;  // It has no locks of its own to name.
  bool swaps_tables = false;          // Rebuilds a table by renaming a new one into its place.
};

// What a run will do to a table.
struct Access {
  bool reads = false;
  bool updates = false;
  bool deletes = false;
  bool truncates = false;
  bool stages = false;
};

// What a derived column is for.
struct ColumnUse {
  size_t key_columns = 0;      // In the key that it is part of, if any.
  bool same_database = false;  // As the column that it derives from.
};

// Names one task's work on one table: its watermark and its locks.
struct TaskIdentity {
  std::string task;
  TableName table;
  TableName state_table;
  std::string run_id;
};

// The format in which states are written. Every earlier one is read.
inline constexpr int kStateVersion = 3;

struct TaskState {
  std::optional<std::string> watermark;
  std::string source;  // JSON.
  std::string updated_at;
  int version = kStateVersion;
};

// The rows with a value from `from` to just below `to`.
struct ValueRange {
  ColumnInfo column;
  std::optional<std::string> from;
  std::optional<std::string> to;
};

// Some rows of a table.
struct TablePart {
  TableName table;
  std::string slice;  // As Layout::slice.
  std::optional<ValueRange> range;
  Names other_slices;  // If there are any, a row must lie in one of them too.
};

// The destination's one transaction. It rolls back unless commit() returns.
class Transaction {
 public:
  virtual ~Transaction() = default;

  // Takes a further task's lock, or throws `locked`.
  virtual void lock_task(const TaskIdentity& identity) = 0;
  // Waits for a turn at the task's table. Runs that cannot meet in a row may share one.
  virtual void take_turn(const TaskIdentity& identity, bool shared) = 0;

  // Waits for a migration of the table to end, and keeps another from starting. From then on
  // Destination::describe() and find_references() tell what the table is until the commit.
  virtual void hold_definition(const Layout& layout, const Access& access) = 0;

  // Runs one statement of the user's, in a zone that is given as Selection::timezone is.
  virtual void execute(const std::string& statement, const std::string& timezone) = 0;
  // Has `fill` run `select`, or a statement with the same rows, as a Source would read `selection`:
  // in its zone and by its rule for row security. `columns` are SourceInfo::columns; it throws
  // transaction_conflict if `select` yields one of them with another type.
  virtual void read_as_source(const Selection& selection, const std::string& select,
                              const std::vector<ColumnInfo>& columns,
                              const std::function<void(const std::string&)>& fill) = 0;

  // For tables that refer to each other in a circle: their foreign keys wait, where the engine
  // allows it, for check_deferred_keys().
  virtual void defer_keys() = 0;
  virtual void check_deferred_keys(const std::vector<ForeignKey>& keys) = 0;

  // Undoes `work` and returns the Refusal, if it throws one.
  virtual std::optional<Refusal> attempt(const std::function<void()>& work) = 0;

  // Creates `table`, or replaces `existing` with it, as of the commit. Call it before any write but
  // to a stage. Until the commit the new table goes by created_name().
  virtual void create(const TableInfo& table, const TableInfo& existing) = 0;
  virtual TableName created_name() const = 0;
  // Removes what a killed create() left. Call it before reading the state.
  virtual void remove_leftovers(bool target_exists) = 0;

  virtual bool is_empty(const TablePart& part) = 0;
  virtual std::optional<std::string> least(const TablePart& part, const ColumnInfo& column) = 0;
  // Returns how many rows went, if that is known.
  virtual std::optional<int64_t> clear(const TablePart& part, bool truncate) = 0;
  // `layout` must outlive what these two return.
  virtual std::unique_ptr<RowWriter> writer(const Layout& layout) = 0;
  virtual std::unique_ptr<Stage> stage(const Layout& layout, RejectSink reject) = 0;

  // Refuses a table with two current rows for a key, then makes rows with no history current.
  virtual void adopt_history(const Layout& layout, const std::string& instant) = 0;
  // Finds sequences that loaded ids have overtaken, and returns a warning for each one left behind.
  virtual std::vector<std::string> check_sequences(const Layout& layout, bool advance) = 0;

  virtual std::optional<TaskState> load_state(const TaskIdentity& identity) = 0;
  virtual void save_state(const TaskIdentity& identity, const TaskState& state) = 0;
  // Also that of each name that goes on from the task's with a slash.
  virtual void forget_state(const TaskIdentity& identity) = 0;

  // Throws commit_unknown if the reply was lost and the outcome cannot be found out.
  virtual void commit() = 0;
};

// One server to write to. Outside a Transaction only prepare_*() and add_columns() write.
class Destination {
 public:
  virtual ~Destination() = default;

  virtual Capabilities capabilities() const = 0;
  virtual std::string database_id() = 0;  // As SourceInfo::database_id. After describe().

  // Waits for no lock. Fills in the name's schema even if the table does not exist.
  virtual TableInfo describe(const TableName& name) = 0;
  // Fills in TableInfo::inbound, which can be slow.
  virtual void find_references(TableInfo& table, bool for_deleting) = 0;
  virtual std::vector<TableLink> find_links(const std::vector<TableName>& tables) = 0;
  virtual void check_slice(const Layout& layout) = 0;  // That the loaded columns decide it.
  virtual void check_access(const Layout& layout, const Access& access) = 0;
  virtual void check_history(const Layout& layout) = 0;  // As adopt_history(), without adopting.

  // A column that holds every value of `from`, as nearly as this engine can.
  virtual ColumnInfo derive_column(const std::string& name, const Type& from,
                                   ColumnUse use) const = 0;
  virtual std::string create_statement(const TableInfo& table) const = 0;
  virtual std::string add_statement(const TableName& table,
                                    const std::vector<ColumnInfo>& columns) const = 0;
  virtual std::string state_table_statement(const TableName& name) const = 0;
  virtual std::string schema_statement(const std::string& schema) const = 0;
  virtual std::string foreign_key_statement(const ForeignKey& key) const = 0;

  virtual void add_columns(const TableName& table, const std::vector<ColumnInfo>& columns) = 0;
  virtual bool has_table(const TableName& name) = 0;
  virtual bool is_empty(const TablePart& part) = 0;
  virtual void prepare_state_table(const TableName& name) = 0;
  virtual std::optional<TaskState> peek_state(const TaskIdentity& identity) = 0;
  // Every watermark of the identity's table, by task, as far as the user may read them.
  virtual std::map<std::string, TaskState> peek_watermarks(const TaskIdentity& identity) = 0;

  // Takes the task's lock, or throws `locked`. An earlier transaction must be gone.
  virtual std::unique_ptr<Transaction> begin(const TaskIdentity& identity) = 0;
};

}  // namespace rowlift
