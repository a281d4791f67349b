#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "task/state/position.h"
#include "task/task.h"
#include "task/transfer/key_scan.h"
#include "task/transfer/row_errors.h"
#include "task/transfer/sorted_read.h"
#include "task/write/old_rows.h"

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
  bool closes_source = true;  // After the read, since its locks could keep the destination waiting.
};

// One chunk's way from the source into a transaction. Call read(), then the WriteSteps.
// Counts are added to those that the report has.
class Load {
 public:
  // All must outlive it.
  Load(Task& task, const Plan& plan, Transaction& transaction, Chunk chunk, Report& report);

  // If the plan has a stage, fills it and removes repeats.
  void read();

  // Inserts every row. Without a stage, `before_writing` runs once the first have arrived.
  void insert(const std::function<void()>& before_writing = {});

  Stage* staged_rows();   // Null if there are none.
  Stage* present_keys();  // Null unless the chunk acts on missing keys.
  TablePart slice() const { return {plan.layout.table.name, plan.layout.slice}; }

  // Counts the staged rows that are neither of these as unchanged.
  void count(const Stage::Changes& changes);

  // Moves the watermark, and makes the rejects safe. Call it before the commit.
  void finish();
  void drop_stages();

  const TaskSpec& spec;
  const Plan& plan;
  Transaction& transaction;
  Report& report;
  std::optional<OldRows> old_rows;  // Of a refresh that skips rows, if the table has any.

 private:
  ReadRequest request(const Filter& filter) const;
  int64_t rows() const { return report.rows_read - rows_before_; }
  // Both return how many rows the writer took. `before_writing` runs only if there are any.
  int64_t extract_main(RowWriter& writer, const std::function<void()>& before_writing);
  int64_t extract(std::vector<std::unique_ptr<Reader>> readers, RowWriter& writer,
                  const std::function<void()>& before_writing,
                  std::optional<int64_t> expected_rows = {});
  void fill_stage();
  void fill_in_database(const Filter& filter);
  void check_filled_stage();
  void scan_keys();
  void scan_newer_keys();
  void drop_rows_read_before();
  void check_min_rows() const;
  void require_own_slice();
  void check_lookalike_keys();  // In lookalike_keys.cpp.
  void end_read();
  void create_target();

  Task& task_;
  Chunk chunk_;
  RowErrors errors_;
  const int64_t rows_before_;
  const int64_t failed_before_;
  LateRows* const late_;
  int64_t last_ordinal_ = 0;
  int64_t read_again_ = 0;  // The first rows of the stage, which lie behind the watermark.
  int64_t deduplicated_ = 0;
  std::unique_ptr<Stage> stage_;
  std::optional<KeyScan> keys_;
  std::optional<KeyScan> newer_keys_;
  std::optional<Watermark> watermark_;
};

}  // namespace rowlift
