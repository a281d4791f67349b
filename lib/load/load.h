#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "load/position.h"
#include "load/row_errors.h"
#include "load/task.h"

namespace rowlift {

// Thrown when a transform's rows turn out to need the client's conversions after all.
struct RowsMustTravel : std::exception {};

// The rows that one transaction loads for a task.
struct Portion {
  Filter filter;
  const TaskPosition* position = nullptr;  // If the rows decide its watermark.
  bool removes_missing = true;             // If the task does so at all.
  bool checks_min_rows = true;
  bool closes_source = true;  // After the read, since its locks could keep the destination waiting.
};

// One portion's way from the source into a transaction. Call read(), then the steps of the Mode.
// Counts are added to those that the report has.
class Load {
 public:
  // All must outlive it.
  Load(Task& task, const Plan& plan, Transaction& transaction, Portion portion, Report& report);

  // If the plan has a stage, fills it and removes repeats.
  void read();

  // Inserts every row. Without a stage, `before_writing` runs once the first have arrived.
  void insert(const std::function<void()>& before_writing = {});

  Stage* staged_rows();   // Null if there are none.
  Stage* present_keys();  // Null unless the portion acts on missing keys.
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

 private:
  ReadRequest request() const;
  int64_t rows() const { return report.rows_read - rows_before_; }
  // Returns how many rows the writer took. `before_writing` runs only if there are any.
  int64_t extract(RowWriter& writer, const std::function<void()>& before_writing);
  void fill_stage();
  void fill_in_database();
  void scan_keys();
  void end_read();
  void create_target();

  Task& task_;
  Portion portion_;
  RowErrors errors_;
  const int64_t rows_before_;
  const int64_t failed_before_;
  int64_t deduplicated_ = 0;
  std::unique_ptr<Stage> stage_;
  std::unique_ptr<Stage> keys_;
  std::optional<Watermark> watermark_;
  bool source_has_nulls_ = false;
};

}  // namespace rowlift
