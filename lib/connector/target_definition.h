#pragma once

#include <string>
#include <utility>
#include <vector>

#include "connector/table.h"

namespace rowlift {

// The definition that a pipeline's plan assumes of a target. Describing a table at every commit
// would be slow, so a sink compares stamps: texts that change whenever the definition does.
//
// Both checks throw transaction_conflict, after which the runner plans again.
class TargetDefinition {
 public:
  explicit TargetDefinition(TableInfo planned) : table_(std::move(planned)) {}

  // Takes `stamp` to stand for the plan's table, if `table` is that with the columns `added`. Read
  // the stamp first, so that a migration between the two reads shows in one of the checks.
  void confirm(std::string stamp, TableInfo table, const std::vector<ColumnInfo>& added = {});
  void require(const std::string& stamp) const;

 private:
  TableInfo table_;
  std::string stamp_;
};

}  // namespace rowlift
