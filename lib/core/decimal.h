#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/buffer.h"

namespace rowlift {

// The parts of a finite decimal's text. `whole` has no leading zeros, so it is empty below one.
struct DecimalParts {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;

  explicit DecimalParts(std::string_view decimal);
  bool is_integer() const { return fraction.find_first_not_of('0') == std::string_view::npos; }
  bool is_zero() const { return whole.empty() && is_integer(); }
};

// False for NaN and the infinities.
inline bool is_finite_decimal(std::string_view decimal) { return decimal.back() <= '9'; }

// Appends any usual spelling of a number as a plain decimal. Returns false for anything else.
bool append_decimal(std::string_view text, Buffer& out);

// Appends `decimal` rounded half away from zero, and says whether that changed its value.
bool append_rounded(std::string_view decimal, int scale, Buffer& out);

// Negative, zero or positive. NaN is the greatest.
int compare_decimals(std::string_view left, std::string_view right);

// `decimal` less `amount`, rounded down to a whole number; nothing if that passes 38 digits.
std::optional<std::string> decimal_minus(std::string_view decimal, int64_t amount);

}  // namespace rowlift
