#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connector/table.h"
#include "core/batch.h"
#include "core/cancellation.h"
#include "core/endpoint.h"
#include "core/value_text.h"

namespace rowlift {

class ConnectionPool;
class StallWatch;

struct ConnectOptions {
  Endpoint endpoint;
  int lock_timeout_seconds = 60;
  Cancellation* cancellation = nullptr;  // Required; outlives the connection.
  int connect_timeout_seconds = 15;
  std::shared_ptr<StallWatch> stall_watch;
  ConnectionPool* pool = nullptr;  // If set, the connection may come from there, and goes back.
};

struct SourceInfo {
  std::vector<ColumnInfo> columns;
  std::vector<Index> indexes;  // Of a table.
  std::string server;          // Host, port and database, as the connection was asked for them.
  std::string database_id;     // The same from every connection to the same database.
  std::string table_id;        // As TableInfo::id; empty for a query.
  Names locked_tables;         // The ids of tables that a read keeps from being truncated.
  int64_t clock = 0;           // The server's, in UTC.
  int64_t utc_offset = 0;      // Of the zone that the login gets, in microseconds.
  // Of a table that stores its rows. It changes when the table is truncated or rewritten.
  std::string storage_id;
  std::vector<TableName> relations;  // The tables that the selection's names stand for.
  // A digest of the views that it reads, as far as the user may see them. Each release of a server
  // prints a view in its own way, so that comes first, before a colon.
  std::string views;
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

// The rows whose value in `column` lies within both ends, or else is NULL.
struct ValueSpan {
  size_t column = 0;
  std::optional<std::string> from;
  bool takes_from = true;
  std::optional<std::string> to;
  bool takes_to = false;
  bool nulls = false;
};

// Which of the selection's rows to read: those that every part keeps.
struct Filter {
  std::optional<Bound> bound;
  std::optional<Bound> end;  // Keeps the rows that it would not keep as a `bound`.
  std::optional<KeyRange> keys;
  std::optional<HashSlice> shard;
  std::optional<Bound> placed;  // Its value stands for the query's :watermark.
  bool ignores_where = false;   // Starts from the whole table, and not from the selection's rows.

  std::vector<ValueSpan> spans;  // If there are any, a row must lie in one of them.
  bool sorted = false;           // By the first column that is read.

  bool keeps_all() const { return !bound && !end && !keys && !shard && spans.empty() && !sorted; }
};

// Some of a column's values in their order, leaving out NULL.
struct ValuePage {
  bool descending = true;
  int64_t skipped = 0;
  int64_t count = 1;
};

// Stands for a multiset of rows: their number, and the sum of their hashes.
struct RowsDigest {
  int64_t rows = 0;
  std::string sum;

  bool operator==(const RowsDigest&) const = default;
};

// A transaction of another session's, which may yet commit rows.
struct OpenTransaction {
  std::string id;
  std::optional<int64_t> age;  // In microseconds, if the user may know.
  bool writes_source = false;  // It is known to have written to a table of the selection.
};

struct SourceActivity {
  bool sees_all = false;  // On a replica, or for want of a privilege, some may be hidden.
  bool is_stale = false;  // The server answered from a cache, so ask again a little later.
  std::vector<OpenTransaction> open;
  // On a replica that numbers transactions: the oldest still open, and the next to begin.
  int64_t oldest = 0;
  int64_t next = 0;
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
  bool is_subquery = false;       // Another statement will enclose the read's.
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
  // For each of `tables`, a condition that leaves out the rows that another of them has too, as a
  // parent has those of a table that inherits from it. Empty where there are none.
  virtual Names own_rows(const std::vector<TableName>& tables) { return Names(tables.size()); }

  // A source for another selection, with this one's connection and snapshot. Describe them all
  // before any reads, and read one at a time.
  virtual std::unique_ptr<Source> sibling() = 0;

  virtual SourceInfo describe(const Selection& selection) = 0;
  virtual std::string statement(const ReadRequest& request) const = 0;
  // The size of the selection's whole table, as far as the server's statistics know it.
  virtual std::optional<int64_t> estimate_rows() = 0;

  // Call it before the snapshot is taken, for this selection or for a sibling.
  virtual SourceActivity activity() = 0;
  // Whether the expression that gives the column names no other. Call it before the snapshot too.
  virtual bool is_constant(size_t column) = 0;
  // Adds a column that ranks the rows by `order`, with NULLs last, and returns its position.
  virtual size_t add_rank(const std::vector<size_t>& order) = 0;

  // The first of these takes the snapshot, and all see it. Earlier readers must be gone by then.
  // Starts to read, in as many streams as were asked for and can be had.
  virtual std::vector<std::unique_ptr<Reader>> open(const ReadRequest& request) = 0;

  virtual Names values(size_t column, const Filter& filter, ValuePage page) = 0;
  virtual bool has_rows(const Filter& filter) = 0;
  // A digest of `columns` for each of `parts`, which divide filter.spans.
  virtual std::vector<RowsDigest> digests(const std::vector<size_t>& columns, const Filter& filter,
                                          const std::vector<ValueSpan>& parts) = 0;
  // The values of filter.keys->columns in the row that is at `place` in their order, from 1.
  virtual std::optional<TextRow> key_at(const Filter& filter, int64_t place) = 0;
  // Lets go of the snapshot and its locks. Only statement() is of use afterwards.
  virtual void end_snapshot() = 0;
};

}  // namespace rowlift
