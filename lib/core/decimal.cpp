#include "core/decimal.h"

#include <algorithm>

#include "core/text.h"

namespace rowlift {
namespace {

constexpr int64_t kLargestExponent = 200'000;  // Beyond what any engine stores.

bool all_digits(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return byte >= '0' && byte <= '9'; });
}

// Writes `digits` with the point after `point` of them, which may lie outside.
void append_placed(bool negative, std::string_view digits, int64_t point, Buffer& out) {
  const auto size = static_cast<int64_t>(digits.size());
  const size_t nonzero = digits.find_first_not_of('0');
  const int64_t first = nonzero == std::string_view::npos ? point : static_cast<int64_t>(nonzero);
  const auto digit = [&](int64_t at) { return at >= 0 && at < size ? digits[at] : '0'; };
  if (negative && nonzero != std::string_view::npos) out.append('-');
  if (first >= point) out.append('0');
  for (int64_t at = first; at < point; ++at) out.append(digit(at));
  if (point < size) out.append('.');
  for (int64_t at = point; at < size; ++at) out.append(digit(at));
}

int rank(std::string_view decimal) {
  if (is_finite_decimal(decimal)) return 0;
  return decimal[0] == '-' ? -1 : decimal[0] == 'I' ? 1 : 2;
}

int compare_sizes(const DecimalParts& left, const DecimalParts& right) {
  if (left.whole.size() != right.whole.size()) {
    return left.whole.size() < right.whole.size() ? -1 : 1;
  }
  if (left.whole != right.whole) return left.whole < right.whole ? -1 : 1;
  const auto significant = [](std::string_view fraction) {
    return fraction.substr(0, fraction.find_last_not_of('0') + 1);
  };
  return std::clamp(significant(left.fraction).compare(significant(right.fraction)), -1, 1);
}

}  // namespace

DecimalParts::DecimalParts(std::string_view decimal) : negative(decimal.starts_with('-')) {
  size_t begin = negative ? 1 : 0;
  while (begin < decimal.size() && decimal[begin] == '0') ++begin;
  size_t point = begin;
  while (point < decimal.size() && decimal[point] != '.') ++point;
  whole = {decimal.data() + begin, point - begin};
  if (point < decimal.size()) fraction = {decimal.data() + point + 1, decimal.size() - point - 1};
}

bool append_decimal(std::string_view text, Buffer& out) {
  text = trim(text);
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (same_ignoring_case(text, "nan")) {
    out.append("NaN");
    return true;
  }
  if (same_ignoring_case(text, "infinity") || same_ignoring_case(text, "inf")) {
    out.append(negative ? "-Infinity" : "Infinity");
    return true;
  }
  int64_t exponent = 0;
  if (const size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    std::string_view power = text.substr(mark + 1);
    if (power.starts_with('+') && !power.starts_with("+-")) power.remove_prefix(1);
    exponent = parse_integer(power).value_or(kLargestExponent);
    if (exponent <= -kLargestExponent || exponent >= kLargestExponent) return false;
    text = text.substr(0, mark);
  }
  const size_t point = std::min(text.find('.'), text.size());
  std::string digits(text);
  digits.erase(point, 1);
  if (digits.empty() || !all_digits(digits)) return false;
  append_placed(negative, digits, static_cast<int64_t>(point) + exponent, out);
  return true;
}

bool append_rounded(std::string_view decimal, int scale, Buffer& out) {
  const DecimalParts parts(decimal);
  // The leading zeros take a carry, and leave a digit to keep under a negative scale.
  std::string digits(1 + static_cast<size_t>(std::max(0, -scale)), '0');
  digits += parts.whole;
  const auto point = static_cast<int64_t>(digits.size());
  digits += parts.fraction;
  const size_t kept = std::min(static_cast<size_t>(point + scale), digits.size());
  const bool changed = digits.find_first_not_of('0', kept) != std::string::npos;
  if (changed && digits[kept] >= '5') {
    size_t at = kept - 1;
    while (digits[at] == '9') digits[at--] = '0';
    ++digits[at];
  }
  digits.resize(kept);
  append_placed(parts.negative, digits, point, out);
  return changed;
}

int compare_decimals(std::string_view left, std::string_view right) {
  if (rank(left) != 0 || rank(right) != 0) return rank(left) - rank(right);
  const DecimalParts first(left);
  const DecimalParts second(right);
  if (first.is_zero() && second.is_zero()) return 0;
  if (first.negative != second.negative) return first.negative ? -1 : 1;
  return first.negative ? compare_sizes(second, first) : compare_sizes(first, second);
}

std::optional<std::string> decimal_minus(std::string_view decimal, int64_t amount) {
  const DecimalParts parts(decimal);
  if (!is_finite_decimal(decimal) || parts.whole.size() > 38) return {};
  __int128 number = 0;
  for (const char digit : parts.whole) number = number * 10 + (digit - '0');
  if (parts.negative) number = -number - (parts.is_integer() ? 0 : 1);
  number -= amount;
  std::string text;
  for (__int128 rest = number < 0 ? -number : number; rest != 0 || text.empty(); rest /= 10) {
    text.insert(text.begin(), static_cast<char>('0' + rest % 10));
  }
  return number < 0 ? "-" + text : text;
}

}  // namespace rowlift
