#pragma once

#include <optional>
#include <string>
#include <vector>

#include "task/task.h"

namespace rowlift {

// A task's incremental_column, and the questions that the source answers about it. Every value is
// in the spelling of Watermark::canonical().
class WatermarkColumn {
 public:
  using Text = std::optional<std::string>;

  // Both must outlive it.
  WatermarkColumn(const Task& task, const Plan& plan);

  const Task& task() const { return task_; }
  const Plan& plan() const { return plan_; }
  size_t position() const { return position_; }  // Among the source's.
  const ColumnInfo& info() const { return task_.source_info.columns[position_]; }
  const Type& type() const { return info().type; }
  bool is_time() const { return is_calendar(type().kind); }

  // The written column that it is loaded into, if any.
  std::optional<size_t> loaded_into() const;
  // The same, if a value means there what it means at the source.
  std::optional<size_t> loaded_as_it_is() const;

  bool client_can_order() const;
  // False if only the source could tell. Nothing is below every value.
  bool is_below(const Text& left, const Text& right) const;
  Text look_back(const std::string& value, int64_t seconds) const;
  std::string value_at(int64_t time) const;  // Of a column of times.

  ValueSpan nulls() const { return {.column = position_, .nulls = true}; }
  // A query's :watermark stands for a value just below `lowest`.
  Filter rows_in(std::vector<ValueSpan> spans, const Text& lowest) const;

  Names values(const Filter& filter, ValuePage page = {}) const;
  Text first_value(const Filter& filter, ValuePage page = {}) const;
  // The spans must adjoin in ascending order, except that the last may be that of NULL.
  std::vector<RowsDigest> digests(const std::vector<ValueSpan>& spans, const Text& lowest) const;
  // Two digests of the same rows are equal only while this is. A migration changes it.
  std::string digest_form() const;

 private:
  std::vector<size_t> hashed_columns() const;

  const Task& task_;
  const Plan& plan_;
  size_t position_;
};

// The loaded columns in which a row that is read again counts as changed.
std::vector<size_t> compared_columns(const Plan& plan);

}  // namespace rowlift
