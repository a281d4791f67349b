#pragma once

#include "connectors/sql/sql_transaction.h"
#include "connectors/sql/staging.h"

namespace rowlift::sql {

// The rows that a refresh replaces. With WritePlan::spares_rejected they are set aside before the
// table is cleared, so that a rejected row's stored one can be put back.
class SparedRows {
 public:
  SparedRows(SqlTransaction& transaction, const WritePlan& plan);
  SparedRows(const SparedRows&) = delete;
  SparedRows& operator=(const SparedRows&) = delete;

  void spare(int64_t ordinal, const TextRow& key);  // By the values of WritePlan::spared_key.
  // Call it before the rows go that meet `condition`, which is one on d.
  void save(const std::string& condition);
  int64_t restore(Counts& counts);  // Once the new rows are in. Returns how many came back.

 private:
  int64_t insert_spared(Staging& stage);

  SqlTransaction& transaction_;
  WritePlan plan_;
  std::optional<Staging> stage_;    // Nothing if there is no key.
  std::optional<Refusal> unsaved_;  // It matters only if some row is rejected.
  int64_t with_key_ = 0;
  int64_t without_key_ = 0;
};

}  // namespace rowlift::sql
