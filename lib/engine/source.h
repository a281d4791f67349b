#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/batch.h"
#include "core/cancellation.h"
#include "core/endpoint.h"
#include "core/value_text.h"
#include "engine/table.h"

namespace rowlift {

class StallWatch;

struct ConnectOptions {
  Endpoint endpoint;
  int lock_timeout_seconds = 60;
  Cancellation* cancellation = nullptr;  // Required; outlives the connection.
  int connect_timeout_seconds = 15;
  std::shared_ptr<StallWatch> stall_watch;
};

struct SourceInfo {
  std::vector<ColumnInfo> columns;
  std::vector<Index> indexes;  // Of a table.
  std::string server;          // Host, port and database, as the connection was asked for them.
  std::string database_id;     // The same from every connection to the same database.
  std::string table_id;        // As TableInfo::id; empty for a query.
  Names locked_tables;         // The ids of tables that a read keeps from being truncated.
  int64_t clock = 0;           // The server's, in UTC.
  bool sends_wire_rows = false;
  bool splits_reads = false;
  std::vector<std::string> warnings;
};

// Keeps rows whose value in `column` is above `value`, or merely not NULL when there is none.
struct Bound {
  size_t column = 0;
  std::optional<std::string> value;
  bool inclusive = false;
};

// A stretch of rows in the order of `columns`. Without an end it takes in the rows with a NULL
// there.
struct KeyRange {
  std::vector<size_t> columns;
  TextRow after;    // Empty for the start.
  TextRow through;  // Empty for the end.
};

// The rows whose key hashes to `index`, of `count`.
struct HashSlice {
  std::vector<size_t> key;
  int index = 0;
  int count = 1;
};

// Which of the selection's rows to read: those that every part keeps.
struct Filter {
  std::optional<Bound> bound;
  std::optional<Bound> end;  // Keeps the rows that it would not keep as a `bound`.
  std::optional<KeyRange> keys;
  std::optional<HashSlice> shard;
  std::optional<Bound> placed;  // Its value stands for the query's :watermark.

  bool keeps_all() const { return !bound && !end && !keys && !shard; }
};

struct TableList {
  std::string default_schema;
  Names tables;  // Those that store rows of their own: no views, and no partitions.
};

// Columns are positions in SourceInfo::columns, and may repeat.
struct ReadRequest {
  std::vector<size_t> columns;
  Filter filter;
  bool keeps_order = true;        // That of a query with ORDER BY.
  bool wire_rows = false;         // Fill Batch::wire, and of the columns only `decoded`.
  std::optional<size_t> decoded;  // A position in `columns`.
  size_t batch_rows = 1024;       // Batches are also capped in bytes.
  int parallel = 1;
};

// Past this size a batch ends, so that it is converted while it is still in the processor's cache.
inline constexpr size_t kBatchBytes = size_t{128} * 1024;

// A stream of rows, for one thread. It must not outlive its Source.
class Reader {
 public:
  virtual ~Reader() = default;

  // Replaces the contents of `batch`. False, with no rows, at the end.
  virtual bool next(Batch& batch) = 0;

  // Makes a next() in another thread fail soon. The source is of no use afterwards.
  virtual void cancel() = 0;
};

// One selection on one server. Call describe() before anything that reads it.
class Source {
 public:
  virtual ~Source() = default;

  virtual TableList list_tables(const std::string& schema) = 0;
  virtual std::vector<TableLink> find_links(const std::vector<TableName>& tables) = 0;

  // A source for another selection, with this one's connection and snapshot. Describe them all
  // before any reads, and read one at a time.
  virtual std::unique_ptr<Source> sibling() = 0;

  virtual SourceInfo describe(const Selection& selection) = 0;
  virtual std::string statement(const ReadRequest& request) const = 0;
  // The size of the selection's whole table, as far as the server's statistics know it.
  virtual std::optional<int64_t> estimate_rows() = 0;

  // The first of these takes the snapshot, and all see it. Earlier readers must be gone by then.
  // Starts to read, in as many streams as were asked for and can be had.
  virtual std::vector<std::unique_ptr<Reader>> open(const ReadRequest& request) = 0;

  virtual std::optional<std::string> greatest(size_t column, const Filter& filter) = 0;
  virtual bool has_nulls(size_t column, const Filter& filter) = 0;
  // The values of filter.keys->columns in the row that is at `place` in their order, from 1.
  virtual std::optional<TextRow> key_at(const Filter& filter, int64_t place) = 0;
};

}  // namespace rowlift
