#include "core/converter.h"

#include "core/calendar.h"
#include "core/text.h"
#include "core/value_text.h"

namespace rowlift {
namespace {

bool holds_only_utf8(const Column& column) {
  for (size_t row = 0; row < column.size(); ++row) {
    if (!column.is_null(row) && !is_utf8(column.bytes(row))) return false;
  }
  return true;
}

}  // namespace

Converter::Converter(Type from, Type to, const TimeZone& zone, bool zero_dates_to_null,
                     bool rounds_decimals, std::string_view rounding_key)
    : from_(std::move(from)),
      to_(std::move(to)),
      zero_dates_to_null_(zero_dates_to_null),
      conversion_{zone, rounds_decimals, rounding_key} {
  // Integers are always checked: it costs little, and a wrong declared range would wrap them.
  always_fits_ = holds_every(from_, to_) && to_.kind != Kind::integer;
  checks_encoding_ = from_.allows_any_bytes && !is_fixed_width(from_.kind) &&
                     !to_.allows_any_bytes && to_.kind != Kind::binary;
  if (to_.kind == Kind::json && to_.precision) always_fits_ = false;  // It may round a double.
}

const Column& Converter::convert(const Column& column, std::vector<Failure>& failures) {
  const bool has_bad_bytes = checks_encoding_ && !holds_only_utf8(column);
  if (!has_bad_bytes && (always_fits_ || fits_unchanged(column, from_, to_))) return column;
  converted_.clear();
  const bool fixed_width = is_fixed_width(from_.kind);
  for (size_t row = 0; row < column.size(); ++row) {
    if (column.is_null(row)) {
      converted_.add_null();
      continue;
    }
    const Value value = column.value(row, fixed_width);
    try {
      if (has_bad_bytes && !is_utf8(value.bytes)) throw BadValue("is not UTF-8 text");
      convert_value(value);
    } catch (const BadValue& bad) {
      converted_.add_null();
      failures.push_back({row, "the value '" + excerpt(text_of(from_.kind, value)) + "' " +
                                   bad.reason + ", so " + to_.name + " cannot store it"});
    }
  }
  return converted_;
}

void Converter::release() {
  converted_.clear();
  conversion_.translated.clear();
  conversion_.fitted.clear();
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
