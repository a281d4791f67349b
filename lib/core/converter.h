#pragma once

#include <string>
#include <vector>

#include "core/conversion.h"

namespace rowlift {

// Converts one column's values from the source's type to the destination's. For one thread.
class Converter {
 public:
  struct Failure {
    size_t row;
    std::string reason;
  };

  // `to` must pass can_convert(from, to).
  Converter(Type from, Type to, const TimeZone& zone, bool zero_dates_to_null,
            bool rounds_decimals = false, std::string_view rounding_key = kTaskRoundingKey);

  // Returns `column` itself when nothing changes, else one that lasts until the next call. A value
  // that cannot convert is NULL there, and is added to `failures`.
  const Column& convert(const Column& column, std::vector<Failure>& failures);

  // Ends the life of the last result, and frees the memory that a huge value took.
  void release();

  bool rounded() const { return conversion_.rounded; }
  bool chose_earlier_hour() const { return conversion_.chose_earlier_hour; }

 private:
  void convert_value(Value value);

  Type from_;
  Type to_;
  bool zero_dates_to_null_;
  bool always_fits_;
  bool checks_encoding_;
  Conversion conversion_;
  Column converted_;
};

}  // namespace rowlift
