#pragma once

#include <memory>
#include <optional>

#include "task/read/row_errors.h"
#include "task/read/sorted_read.h"
#include "task/state/position.h"

namespace rowlift {

// Thrown when a transform's rows turn out to need the client's conversions after all.
struct NeedsClientConversion : std::exception {};

// The rows that one transaction loads for a task.
struct Chunk {
  Filter filter;
  SortedRead* sorted = nullptr;      // If set, it supplies the rows that `filter` keeps.
  TaskPosition* position = nullptr;  // If the task has a watermark.
  bool reads_rows = true;
  bool reads_late_rows = true;  // These three apply if the task does so at all.
  bool moves_watermark = true;
  bool removes_missing = true;
  bool checks_min_rows = true;
  bool is_whole_load = true;  // The source is then closed early, as its locks could hold others up.
};

// One chunk's way from the source into a transaction. Its steps come in the order in which they are
// declared, and TableWrite says how linked tables take turns at them. Counts are added to those
// that the report has.
class Load {
 public:
  // All must outlive it.
  Load(Task& task, const Plan& plan, Transaction& transaction, Chunk chunk, Report& report);

  void stage();   // Opens the write. If the plan stages its rows, reads, sends and sifts them.
  void remove();  // The stored rows that must go first.
  void write();   // Lands the staged rows, or else reads and sends them now.
  void finish(bool ends_run);
  void conclude();  // Moves the watermark, and makes the rejects safe.

 private:
  ReadRequest request(const Filter& filter) const;
  int64_t rows() const { return report_.rows_read - rows_before_; }
  void send(std::vector<std::unique_ptr<Reader>> readers, std::optional<int64_t> expected = {});
  std::optional<int64_t> expected_rows() const;  // By the source's statistics.
  void send_main();
  void copy_in_database(const Filter& filter, std::optional<size_t> stamp);
  void send_all();
  void scan_present_keys();
  void drop_rows_read_before();
  void end_read();
  void count(const Counts& counts);
  void check_lookalike_keys();  // In lookalike_keys.cpp.

  // In guards.cpp.
  void require_min_rows() const;
  void require_few_missing();
  void require_a_row() const;
  void require_own_slice() const;
  void require_no_late_rows() const;

  Task& task_;
  const TaskSpec& spec_;
  const Plan& plan_;
  Transaction& transaction_;
  Report& report_;
  Chunk chunk_;
  RowErrors errors_;
  const int64_t rows_before_;
  const int64_t failed_before_;
  LateRows* const late_;
  int64_t last_ordinal_ = 0;
  int64_t read_again_ = 0;  // The first rows that were sent, which lie behind the watermark.
  int64_t deduplicated_ = 0;
  std::unique_ptr<TableWrite> write_;
  std::unique_ptr<TableWrite> present_keys_;  // If the rows do not bring every key.
  std::unique_ptr<TableWrite> newer_keys_;
  std::unique_ptr<TableWrite> unmatched_rows_;  // The stored ones, after a comparison.
  std::optional<Watermark> watermark_;
};

}  // namespace rowlift
