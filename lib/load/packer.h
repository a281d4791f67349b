#pragma once

#include <string>
#include <vector>

#include "core/converter.h"
#include "load/parcel.h"
#include "load/plan.h"

namespace rowlift {

// Converts batches and encodes them for the destination. For one thread.
class Packer {
 public:
  // All four must outlive it.
  Packer(const TaskSpec& spec, const SourceInfo& source, const Plan& plan, const RowWriter& writer);

  Parcel pack(const Batch& batch, int64_t first_ordinal);

  // What it has had to round or guess so far.
  std::vector<std::string> warnings() const;

 private:
  struct Fault {
    size_t row;
    size_t column;
    std::string reason;
  };

  std::vector<Fault> convert(const Batch& batch, RowSet& rows);
  Parcel::Reject reject(const Batch& batch, const RowSet& rows, const Fault& fault) const;

  const TaskSpec& spec_;
  const SourceInfo& source_;
  const Plan& plan_;
  const RowWriter& writer_;
  std::vector<Converter> converters_;
};

std::string rounding_warning(const ColumnInfo& column);

}  // namespace rowlift
