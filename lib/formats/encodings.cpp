#include "formats/encodings.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "core/conversion.h"
#include "core/json.h"
#include "core/text.h"

namespace rowlift {
namespace {

// About 10,000 digits. The time to find them grows with the square of their number.
constexpr size_t kLongestUnscaled = 4096;
constexpr int64_t kLargestScale = 16'383;

// The digits of a number's magnitude, by long division.
std::string long_digits(std::string_view bytes, bool negative) {
  std::vector<uint8_t> magnitude(bytes.begin(), bytes.end());
  bool carry = true;
  for (size_t at = magnitude.size(); negative && at-- > 0;) {
    magnitude[at] = static_cast<uint8_t>(~magnitude[at] + (carry ? 1 : 0));
    carry = carry && magnitude[at] == 0;
  }
  std::string digits;
  while (std::ranges::any_of(magnitude, [](uint8_t byte) { return byte != 0; })) {
    uint64_t rest = 0;
    for (uint8_t& byte : magnitude) {
      rest = rest << 8 | byte;
      byte = static_cast<uint8_t>(rest / 1'000'000'000);
      rest %= 1'000'000'000;
    }
    digits.insert(0, std::to_string(1'000'000'000 + rest).substr(1));
  }
  digits.erase(0, digits.find_first_not_of('0'));
  return digits.empty() ? "0" : digits;
}

void append_scaled(std::string_view digits, int64_t scale, Buffer& out) {
  const int64_t whole = std::ssize(digits) - scale;
  if (scale <= 0) {
    out.append(digits);
    for (; scale < 0 && digits != "0"; ++scale) out.append('0');
  } else if (whole > 0) {
    out.append(digits.substr(0, static_cast<size_t>(whole)));
    out.append('.');
    out.append(digits.substr(static_cast<size_t>(whole)));
  } else {
    out.append("0.");
    for (int64_t zeros = whole; zeros < 0; ++zeros) out.append('0');
    out.append(digits);
  }
}

}  // namespace

void append_unscaled(std::string_view bytes, int64_t scale, Buffer& out) {
  if (bytes.empty()) throw BadValue("is a decimal of no bytes");
  if (bytes.size() > kLongestUnscaled || scale > kLargestScale || scale < -kLargestScale) {
    throw BadValue("has too many digits");
  }
  const bool negative = (bytes.front() & 0x80) != 0;
  if (negative) out.append('-');
  if (bytes.size() > 8) return append_scaled(long_digits(bytes, negative), scale, out);
  uint64_t number = negative ? ~uint64_t{0} : 0;
  for (const char byte : bytes) number = number << 8 | static_cast<uint8_t>(byte);
  std::array<char, 20> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), negative ? 0 - number : number).ptr;
  append_scaled({digits.data(), end}, scale, out);
}

void append_json_string(std::string_view utf8, Buffer& out) {
  const auto needs_escape = [](char c) {
    return static_cast<unsigned char>(c) < ' ' || c == '"' || c == '\\';
  };
  if (std::ranges::any_of(utf8, needs_escape)) return out.append(json_string(utf8));
  out.append('"');
  out.append(utf8);
  out.append('"');
}

std::string printable(std::string_view bytes) {
  if (is_utf8(bytes) && bytes.find('\0') == std::string_view::npos) return std::string(bytes);
  return "\\x" + to_hex(bytes);
}

}  // namespace rowlift
