#include "core/converter.h"

#include "core/calendar.h"
#include "core/text.h"
#include "core/value_text.h"

namespace rowlift {

Converter::Converter(Type from, Type to, const TimeZone& zone, bool zero_dates_to_null)
    : from_(std::move(from)),
      to_(std::move(to)),
      zero_dates_to_null_(zero_dates_to_null),
      conversion_{zone} {
  // Integers are always checked: it costs little, and a wrong declared range would wrap them.
  always_fits_ = holds_every(from_, to_) && to_.kind != Kind::integer;
}

const Column& Converter::convert(const Column& column, std::vector<Failure>& failures) {
  if (always_fits_ || fits_unchanged(column, from_, to_)) return column;
  converted_.clear();
  const bool fixed_width = is_fixed_width(from_.kind);
  for (size_t row = 0; row < column.size(); ++row) {
    if (column.is_null(row)) {
      converted_.add_null();
      continue;
    }
    const Value value = column.value(row, fixed_width);
    try {
      convert_value(value);
    } catch (const BadValue& bad) {
      converted_.add_null();
      failures.push_back({row, "the value '" + excerpt(text_of(from_.kind, value)) + "' " +
                                   bad.reason + ", so " + to_.name + " cannot store it"});
    }
  }
  return converted_;
}

void Converter::convert_value(Value value) {
  value = translate(value, from_, to_, conversion_);
  if (zero_dates_to_null_ && is_calendar(to_.kind) && is_zero_date(value.number) &&
      !stores_zero_date(value.number, to_)) {
    return converted_.add_null();
  }
  value = fit(value, to_, conversion_);
  if (is_fixed_width(to_.kind)) {
    converted_.add_number(value.number);
  } else {
    converted_.add_bytes(value.bytes);
  }
}

}  // namespace rowlift
