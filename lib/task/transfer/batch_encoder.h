#pragma once

#include <string>
#include <vector>

#include "core/converter.h"
#include "task/plan/plan.h"
#include "task/transfer/encoded_batch.h"

namespace rowlift {

// Converts batches and encodes them for the destination. For one thread.
class BatchEncoder {
 public:
  // All four must outlive it.
  BatchEncoder(const TaskSpec& spec, const SourceInfo& source, const Plan& plan,
               const RowWriter& writer);

  EncodedBatch encode(const Batch& batch, int64_t first_ordinal);

  // What it has had to round or guess so far.
  std::vector<std::string> warnings() const;

 private:
  struct Fault {
    size_t row;
    size_t column;
    std::string reason;
  };

  std::vector<Fault> convert(const Batch& batch, RowSet& rows);
  EncodedBatch::Reject reject(const Batch& batch, const RowSet& rows, const Fault& fault) const;

  const TaskSpec& spec_;
  const SourceInfo& source_;
  const Plan& plan_;
  const RowWriter& writer_;
  std::vector<Converter> converters_;
};

std::string rounding_warning(const ColumnInfo& column);

}  // namespace rowlift
