#include "task/state/watermark.h"

#include <algorithm>
#include <cmath>

#include "core/calendar.h"
#include "core/conversion.h"
#include "core/decimal.h"
#include "core/value_text.h"

namespace rowlift {
namespace {

// The value borrows from `conversion` or from `text`.
Value parse(Kind kind, const std::string& text, Conversion& conversion) {
  return translate({0, text}, Type{}, Type{.kind = kind}, conversion);
}

}  // namespace

void Watermark::observe(const Column& column) {
  saw_null_ = saw_null_ || column.has_nulls();
  if (kind_ == Kind::text || kind_ == Kind::uuid) return;
  for (size_t row = 0; row < column.size(); ++row) {
    if (!column.is_null(row)) observe(column.value(row, is_fixed_width(kind_)));
  }
}

void Watermark::observe(const std::string& text) {
  Conversion conversion;
  observe(parse(kind_, text, conversion));
}

void Watermark::observe(const Watermark& other) {
  saw_null_ = saw_null_ || other.saw_null_;
  if (const auto greatest = other.text()) observe(*greatest);
}

void Watermark::observe(Value value) {
  if (is_float(kind_)) {
    if (!number_ || std::isnan(value.real()) || value.real() > Value{*number_, {}}.real())
      number_ = value.number;
  } else if (is_fixed_width(kind_)) {
    std::optional<int64_t>& greatest =
        is_calendar(kind_) && is_zero_date(value.number) ? zero_date_ : number_;
    greatest = std::max(greatest.value_or(value.number), value.number);
  } else if (!bytes_ || !is_number(kind_) || compare_decimals(value.bytes, *bytes_) > 0) {
    bytes_ = value.bytes;
  }
}

std::optional<std::string> Watermark::text() const {
  std::optional<std::string> greatest = bytes_;
  // Where there are zero dates every year has four digits, so their texts sort as they do.
  for (const std::optional<int64_t>& number : {number_, zero_date_}) {
    if (number) greatest = std::max(greatest.value_or(""), text_of(kind_, {*number, {}}));
  }
  return greatest;
}

std::string Watermark::canonical(const Type& type, const std::string& text) {
  Conversion conversion;
  const Value value = parse(type.kind, text, conversion);
  if (type.kind == Kind::integer) fit(value, type, conversion);
  return text_of(type.kind, value);
}

bool Watermark::is_below(const Type& type, const std::string& left, const std::string& right) {
  Watermark greater(type);
  greater.observe(left);
  const std::optional<std::string> alone = greater.text();
  greater.observe(right);
  return greater.text() != alone;
}

std::optional<std::string> Watermark::look_back(const Type& type, const std::string& text,
                                                int64_t seconds) {
  if (seconds == 0) return text;
  Conversion conversion;
  const Value value = parse(type.kind, text, conversion);
  if (!is_fixed_width(type.kind))
    return is_finite_decimal(text) ? decimal_minus(text, seconds) : text;
  if (is_float(type.kind))
    return text_of(type.kind, Value::of_real(value.real() - static_cast<double>(seconds)));
  if (is_calendar(type.kind) && !is_ordinary(value.number)) return text;
  const __int128 wide = seconds;
  const __int128 distance = type.kind == Kind::integer ? wide
                            : type.kind == Kind::date  ? (wide * kSecond + kDay - 1) / kDay
                                                       : wide * kSecond;
  if (value.number - distance < type.min) return {};
  return text_of(type.kind, {static_cast<int64_t>(value.number - distance), {}});
}

}  // namespace rowlift
