#include "core/json_numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "core/json.h"

namespace rowlift {
namespace {

constexpr int kLargestPower = 308;

bool is_figure(char byte) { return byte >= '0' && byte <= '9'; }

std::optional<double> read_exactly(std::string_view number) {
  double real = 0;
  const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), real);
  if (error != std::errc() || end != number.data() + number.size()) return {};
  return real;
}

double times_power_of_ten(double real, int exponent) {
  static const auto powers = [] {
    std::array<double, kLargestPower + 1> table{};
    for (size_t at = 0; at < table.size(); ++at)
      table[at] = read_exactly("1e" + std::to_string(at)).value_or(0);
    return table;
  }();
  if (exponent < -2 * kLargestPower) return 0;
  if (exponent > kLargestPower) return std::numeric_limits<double>::infinity();
  if (exponent < -kLargestPower)
    return real / powers[kLargestPower] / powers[-exponent - kLargestPower];
  return exponent < 0 ? real / powers[-exponent] : real * powers[exponent];
}

// The digits become an integer while they fit, then a double, which is scaled in one rounded step.
// Nothing for an integer that stays one. `number` has no sign.
std::optional<double> read_quickly(std::string_view number, bool negative) {
  const uint64_t most = negative ? uint64_t{1} << 63 : std::numeric_limits<uint64_t>::max();
  constexpr int kMostDigits = 17;
  size_t at = 0;
  const auto has_digit = [&] { return at < number.size() && is_figure(number[at]); };
  const auto digit = [&] { return static_cast<uint64_t>(number[at] - '0'); };
  uint64_t whole = 0;
  for (; has_digit() && whole <= (most - digit()) / 10; ++at) whole = whole * 10 + digit();
  if (at == number.size()) return {};
  int digits = static_cast<int>(at) - 1;
  const bool overflows = has_digit();
  auto real = static_cast<double>(whole);
  for (; has_digit(); ++at) real = real * 10 + static_cast<double>(digit());

  int exponent = 0;
  if (at < number.size() && number[at] == '.') {
    for (++at; !overflows && has_digit() && whole >> 53 == 0; ++at, --exponent) {
      whole = whole * 10 + digit();
      real = static_cast<double>(whole);
      digits += whole != 0 ? 1 : 0;
    }
    for (; has_digit() && digits < kMostDigits; ++at, --exponent, ++digits)
      real = real * 10 + static_cast<double>(digit());
    while (has_digit()) ++at;
  }
  if (at + 1 < number.size()) {
    int16_t written = 0;
    at += number[at + 1] == '+' ? 2 : 1;
    std::from_chars(number.data() + at, number.data() + number.size(), written);
    exponent += written;
  }
  return times_power_of_ten(real, exponent);
}

std::string_view write_shortest(double real, std::array<char, 32>& text) {
  return {text.data(),
          std::to_chars(text.data(), text.data() + text.size(), real, std::chars_format::scientific)
              .ptr};
}

// Each count of digits, and of zeros after them, scales by another power and so rounds anew.
std::optional<std::string> search_spelling(double size, bool negative) {
  constexpr int kMostZeros = 280;
  std::array<char, 32> text{};
  if (const auto shortest = write_shortest(size, text); read_quickly(shortest, negative) == size)
    return std::string(shortest);
  char* const end =
      std::to_chars(text.data(), text.data() + text.size(), size, std::chars_format::scientific, 18)
          .ptr;
  text[1] = text[0];  // Over the point, which leaves 19 digits in a row.
  uint64_t nearest = 0;
  const char* const mark = std::from_chars(text.data() + 1, end, nearest).ptr;
  int power = 0;
  std::from_chars(mark + (mark[1] == '+' ? 2 : 1), end, power);

  const double gap = (size - std::nextafter(size, 0.0)) / size;
  for (int zeros = -2; zeros <= kMostZeros; ++zeros) {
    const uint64_t middle = nearest / (zeros == -2 ? 100 : zeros == -1 ? 10 : 1);
    const std::string ending =
        std::string(std::max(zeros, 0), '0') + "e" + std::to_string(power - 18 - zeros);
    for (const double shift : {0.0, -0.25, 0.25, -0.48, 0.48}) {
      const auto step = static_cast<int64_t>(static_cast<double>(middle) * gap * shift);
      std::string spelling = std::to_string(middle + step) + ending;
      if (read_quickly(spelling, negative) == size && read_exactly(spelling) == size)
        return spelling;
    }
  }
  return {};
}

struct Spelt {
  double size = 0;
  std::string spelling;  // With no sign.
};

Spelt nearest_spelt(double size, bool negative) {
  for (;; size = std::nextafter(size, 0.0)) {
    if (auto spelling = search_spelling(size, negative)) return {size, std::move(*spelling)};
  }
}

// Nothing where the number will do as it is.
std::optional<std::string> respell(std::string_view number) {
  const bool negative = number.starts_with('-');
  number.remove_prefix(negative ? 1 : 0);
  const std::optional<double> exact = read_exactly(number);
  const std::optional<double> quick = exact ? read_quickly(number, negative) : std::nullopt;
  if (!exact || !quick || quick == exact) return {};
  return (negative ? "-" : "") + nearest_spelt(*exact, negative).spelling;
}

}  // namespace

double storable_double(double real) {
  if (!std::isfinite(real)) return real;
  return std::copysign(nearest_spelt(std::abs(real), std::signbit(real)).size, real);
}

// Up to 15 digits with no exponent divide by an exact power of ten.
bool may_be_misread(std::string_view text) {
  if (has_long_number(text)) return true;
  for (const char mark : {'e', 'E'}) {
    for (size_t at = text.find(mark, 1); at != std::string_view::npos && at + 1 < text.size();
         at = text.find(mark, at + 1)) {
      const char next = text[at + 1];
      if (is_figure(text[at - 1]) && (is_figure(next) || next == '-' || next == '+')) return true;
    }
  }
  return false;
}

void append_respelled(std::string_view document, Buffer& out) {
  size_t copied = 0;
  for (size_t at = 0; at < document.size(); ++at) {
    if (document[at] == '"') {
      for (++at; at < document.size() && document[at] != '"'; ++at)
        at += document[at] == '\\' ? 1 : 0;
    } else if (document[at] == '-' || is_figure(document[at])) {
      const std::string_view number =
          document.substr(at, document.find_first_not_of("0123456789+-.eE", at) - at);
      if (const auto safe = may_be_misread(number) ? respell(number) : std::nullopt) {
        out.append(document.substr(copied, at - copied));
        out.append(*safe);
        copied = at + number.size();
      }
      at += number.size() - 1;
    }
  }
  out.append(document.substr(copied));
}

}  // namespace rowlift
