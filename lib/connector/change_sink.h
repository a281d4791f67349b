#pragma once

#include <any>
#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connector/change_position.h"
#include "connector/destination.h"
#include "connector/source.h"
#include "core/value_text.h"

namespace rowlift {

struct SinkOptions {
  ConnectOptions connect;
  std::any own;  // As PipelineSpec::sink_options.
};

// When a sink wants its commits. By default they come often while the pipeline keeps up, and are
// fewer and larger in a backlog.
struct CommitPace {
  std::chrono::milliseconds interval{100};
  std::chrono::milliseconds backlog_interval{1000};
  size_t bytes = size_t{32} << 20;  // Of the source's log.
  // Idle targets move on too, so that the source can let its log go.
  std::chrono::milliseconds idle_interval{5000};
};

enum class WriteMode : uint8_t { upsert, append };

// What a pipeline writes to one table.
struct TargetLayout {
  TableInfo table;  // As describe() returned it; or, with `exists` false, as it is to be created.
  WriteMode mode = WriteMode::upsert;
  std::vector<ColumnInfo> columns;  // Those of the table that are written, metadata included.
  std::vector<size_t> key;          // Positions in `columns`. Empty in `append`.
  std::any own;                     // As TableSpec::sink_options.
  bool ids_repeat = true;           // False for a topic's changes.
};

// Rows for one target, in the order of their change ids, borrowed for the call. The runner has
// applied the write mode and converted each value to its column's type; a column that is not
// nullable holds no NULL. In `upsert` a key may repeat, and its last row wins.
struct TargetRows {
  std::vector<const Column*> columns;    // As TargetLayout::columns.
  std::span<const ChangeId> change_ids;  // One for each row. A snapshot's lie below its position.
  // One for each row, and never set in `append`. Of a deleted row only the key counts: any other
  // column may be NULL.
  std::span<const uint8_t> deleted;

  size_t size() const { return change_ids.size(); }
};

// The kinds of the values that can be long, and that Target::read_stored() reads.
constexpr bool can_read_back(Kind kind) {
  return kind == Kind::text || kind == Kind::binary || kind == Kind::json || kind == Kind::array;
}

// Rows to find in a mirror.
struct RowLookup {
  std::vector<Column> keys;     // As TargetLayout::key, with a value for each row.
  std::vector<size_t> columns;  // Those to read, as positions in TargetLayout::columns.

  size_t size() const { return keys.front().size(); }
};

// The way into one table. It must not outlive its sink, and drops what was not committed. Its
// memory is bounded however much is written between two commits. If another session alters the
// table, it throws transaction_conflict before it stores a row by the old definition.
//
// A database's changes come again with the same ids after a restart. So a sink that has no
// transaction across tables may store changes before commit(), together with the last committed
// state and the id that it has reached. If it stored a range of changes and crashed before it could
// record that, it gathers the same range again, and delays any commit that falls inside the range.
//
// A topic's changes get other ids each time. For those the sink must wait for commit(), and it
// identifies a range by the position that commit() gave it.
class Target {
 public:
  virtual ~Target() = default;

  // The rows from here to the next commit are a snapshot, of distinct keys. They are published
  // whole with that commit's state, or not at all. With `replace` they take the place of the
  // table's rows; otherwise they join them, which is asked only in `append` or of an empty table.
  virtual void begin_snapshot(bool replace) = 0;

  virtual void write(const TargetRows& rows) = 0;
  // Removes every row, those written just before too. Only in `upsert`.
  virtual void truncate(ChangeId change_id) = 0;

  // Adds nullable columns to the table and to the end of the layout. It may come between any two
  // writes; rows written before it hold NULL there. One that the table has already is not an error.
  // A sink that cannot alter a table in mid-transaction rolls back, alters it, and throws
  // transaction_conflict.
  virtual void add_columns(const std::vector<ColumnInfo>& columns) = 0;

  // For each key, its row's values as a Column would hold them; nothing if there is no such row.
  // No key may have been written since the last commit.
  virtual std::vector<std::optional<TextRow>> read_stored(const RowLookup& lookup) = 0;

  // The change id that a restart would find, and so how far the source may be acknowledged.
  virtual ChangeId durable() const = 0;

  // Where change ids do not repeat: the end of a range that was stored before a crash, and must
  // come again; and whether memory is so short that a commit should come at once.
  virtual std::optional<Position> unfinished() const { return {}; }
  virtual bool wants_commit() const { return false; }
};

struct TargetCommit {
  Target* target = nullptr;
  TargetState state;
};

// One server to write changes to, for one thread. After any Error it is of no more use; if the
// error is retryable the runner connects anew and goes by the stored states, so a lost reply needs
// no settling. A target has one state, whichever pipeline wrote it.
class ChangeSink {
 public:
  virtual ~ChangeSink() = default;

  virtual CommitPace pace() const { return {}; }

  // These write nothing and need no lock.
  // Leaves out the sink's own columns, and fills in the name's schema. `id` stays the same through
  // snapshots, truncations and added columns, and should change when the table is created anew.
  virtual TableInfo describe(const TableName& name) = 0;
  // As Destination::derive_column(). The runner then sets `nullable`: true but for the key.
  virtual ColumnInfo derive_column(const std::string& name, const Type& from,
                                   ColumnUse use) const = 0;
  // Refuses an existing table whose schema disagrees with the mode or the key. Returns warnings.
  virtual std::vector<std::string> check(const TargetLayout& layout) = 0;
  virtual std::string create_statement(const TargetLayout& layout) const = 0;
  virtual bool is_empty(const TableName& name) = 0;
  virtual std::optional<TargetState> load_state(const TableName& target) = 0;

  // Makes this process the only writer of `targets`, which need not exist, until the sink is
  // destroyed. Throws `locked`, here or at the first commit. Call it once, before all that follows,
  // and load the states after it: it also settles a snapshot that a crash left half published.
  virtual void lock(const std::vector<TableName>& targets) = 0;

  virtual void create(const TargetLayout& layout) = 0;  // With its schema, if that is missing.
  virtual void forget_state(const TableName& target) = 0;
  virtual std::unique_ptr<Target> open(const TargetLayout& layout) = 0;  // Of an existing table.

  // Makes what was written durable, together with these states. It comes between two source
  // transactions, and names every target written to since the last one, and perhaps idle ones. No
  // change id moves back. The first commit of a target follows begin_snapshot(), perhaps with no
  // rows.
  virtual void commit(const std::vector<TargetCommit>& targets) = 0;
};

}  // namespace rowlift
