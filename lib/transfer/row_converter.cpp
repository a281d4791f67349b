#include "transfer/row_converter.h"

#include <algorithm>

namespace rowlift {

std::vector<RowFault> RowConverter::convert(std::vector<const Column*>& columns) {
  std::vector<RowFault> faults;
  std::vector<Converter::Failure> failures;
  for (size_t at = 0; at < rules_.size(); ++at) {
    Rule& rule = rules_[at];
    failures.clear();
    if (rule.converter) columns[at] = &rule.converter->convert(*columns[at], failures);
    if (!rule.is_stored) continue;
    for (Converter::Failure& failure : failures)
      faults.push_back({failure.row, at, std::move(failure.reason)});
    const Column& column = *columns[at];
    for (size_t row = 0; rule.refuses_null && column.has_nulls() && row < column.size(); ++row) {
      if (column.is_null(row))
        faults.push_back({row, at, "the value is NULL, and the column is NOT NULL"});
    }
  }
  std::ranges::stable_sort(faults, {}, &RowFault::row);
  return faults;
}

Names RowConverter::warnings() const {
  Names warnings;
  for (const Rule& rule : rules_) {
    if (!rule.converter || !rule.is_stored) continue;
    if (rule.converter->rounded()) warnings.push_back(rounding_warning(rule.to));
    if (rule.converter->chose_earlier_hour()) {
      warnings.push_back("column " + rule.to.name + " has a time that happened twice in " + zone_ +
                         "; the earlier one was stored");
    }
  }
  return warnings;
}

std::string rounding_warning(const ColumnInfo& column) {
  return "column " + column.name + ": values were rounded to what " + column.type.name + " keeps";
}

}  // namespace rowlift
