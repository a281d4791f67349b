#pragma once

#include <optional>
#include <string>

#include "connectors/iceberg/table.h"

namespace rowlift::iceberg {

// Makes a partition's value of a column's.
class Transform {
 public:
  // Nothing if `name`, such as day or bucket[16], is unknown or does not apply to the type.
  static std::optional<Transform> of(const std::string& name, const FieldType& source);

  const FieldType& result() const { return result_; }

  // Of one row of a Block, in the single-value serialization. Nothing for NULL.
  std::optional<std::string> apply(const Column& column, size_t row) const;

 private:
  enum class Step { identity, bucket, truncate, year, month, day, hour, nothing };

  std::string serialized(Value value, int64_t rounded_to) const;
  int64_t bucket_of(Value value) const;
  int64_t period_of(int64_t moment) const;

  Step step_ = Step::identity;
  int64_t width_ = 0;
  FieldType source_;
  FieldType result_;
};

// Refuses a field that cannot be computed.
Transform transform_of(const Table& table, const PartitionField& part);

}  // namespace rowlift::iceberg
