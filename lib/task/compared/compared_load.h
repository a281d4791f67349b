#pragma once

#include "task/read/extraction.h"
#include "task/read/row_errors.h"

// A load that reads the destination beside the source, and sends only the rows that differ.
namespace rowlift {

// Thrown before any row is sent or rejected. The run must start again, and send every row.
struct CannotCompare : std::exception {
  explicit CannotCompare(std::string why) : reason(std::move(why)) {}

  std::string reason;
};

// How many rows a read must have for the comparison to pay. Nothing if no read would.
std::optional<int64_t> rows_worth_comparing(const Task& task, const Plan& plan, TableWrite& write);

struct ComparedLoad {
  const Task& task;
  const Plan& plan;
  Transaction& transaction;
  TableWrite& write;
  RowErrors& errors;
  Report& report;
  std::unique_ptr<TableWrite>& unmatched;  // It is set if `write` needs it from then on.
};

// As extract(), and in its place if the read turns out to have fewer than `least_rows`.
int64_t extract_differences(const ComparedLoad& load, ReadRequest request, int64_t least_rows,
                            const Extraction& options);

}  // namespace rowlift
