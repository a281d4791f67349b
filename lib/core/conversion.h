#pragma once

#include <exception>
#include <string>
#include <utility>

#include "core/batch.h"
#include "core/time_zone.h"
#include "core/type.h"

namespace rowlift {

// A value with no equal in the type that it is bound for. The reason follows the value in a
// sentence: "is out of range".
struct BadValue : std::exception {
  explicit BadValue(std::string why) : reason(std::move(why)) {}
  const char* what() const noexcept override { return reason.c_str(); }
  std::string reason;
};

inline constexpr std::string_view kTaskRoundingKey = "on_precision_loss";
inline constexpr std::string_view kPipelineRoundingKey = "sink.onPrecisionLoss";

// The settings, working space and findings of one column's conversions.
struct Conversion {
  TimeZone zone;                 // Of zoneless times.
  bool rounds_decimals = false;  // Otherwise a decimal with too many places is a BadValue.
  std::string_view rounding_key = kTaskRoundingKey;  // The setting that allows it.

  Buffer translated;  // Each backs the last value that its step returned.
  Buffer fitted;
  bool rounded = false;
  bool chose_earlier_hour = false;  // A local time that happened twice.
};

// Step one: the same value as another kind. Throws BadValue.
Value translate(Value value, const Type& from, const Type& to, Conversion& conversion);

// Step two: a value of `to`'s kind as `to` will store it. Throws BadValue.
Value fit(Value value, const Type& to, Conversion& conversion);

bool stores_zero_date(int64_t zero_date, const Type& to);

// Whether fit() would return every value of `column`, read as `from`, unchanged. May say no
// wrongly.
bool fits_unchanged(const Column& column, const Type& from, const Type& to);

}  // namespace rowlift
