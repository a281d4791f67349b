#include "core/json.h"

#include <array>
#include <charconv>
#include <nlohmann/json.hpp>
#include <unordered_set>
#include <vector>

#include "core/conversion.h"
#include "core/decimal.h"
#include "core/json_numbers.h"
#include "core/text.h"

namespace rowlift {
namespace {

constexpr int kNumberOverflow = 406;  // The parser's id for a number beyond a double.
constexpr size_t kDigitsOfDouble = 17;

size_t significant_digits(std::string_view number) {
  number = number.substr(0, number.find_first_of("eE"));
  const size_t first = number.find_first_of("123456789");
  if (first == std::string_view::npos) return 0;
  number = number.substr(first, number.find_last_of("123456789") - first + 1);
  return number.size() - (number.find('.') != std::string_view::npos ? 1 : 0);
}

class Checker final : public nlohmann::json_sax<nlohmann::json> {
 public:
  Checker(const Type& to, bool rounds_decimals, std::string_view rounding_key)
      : to_(to),
        parses_(to.json != JsonStorage::verbatim),
        rounds_decimals_(rounds_decimals),
        rounding_key_(rounding_key) {}

  bool rounded() const { return rounded_; }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_array(size_t /*size*/) override { return true; }
  bool end_array() override { return true; }

  bool number_float(number_float_t value, const string_t& text) override {
    if (to_.json != JsonStorage::parsed_with_doubles) return true;
    if (!rounds_decimals_ && significant_digits(text) > kDigitsOfDouble) {
      throw BadValue("has the number " + excerpt(text) + ", whose last digits would be lost (" +
                     std::string(rounding_key_) + ": round allows that)");
    }
    if (rounded_) return true;
    Buffer written;
    Buffer kept;
    if (to_.precision) value = storable_double(value);
    std::array<char, 32> shortest{};
    const char* end =
        std::to_chars(shortest.begin(), shortest.end(), value, std::chars_format::scientific).ptr;
    append_decimal({shortest.data(), end}, kept);
    rounded_ = !append_decimal(text, written) || compare_decimals(written.view(), kept.view()) != 0;
    return true;
  }

  bool string(string_t& value) override {
    if (parses_ && !to_.allows_nul && value.find('\0') != std::string::npos) {
      throw BadValue("holds a NUL character");
    }
    return true;
  }

  bool start_object(size_t /*size*/) override {
    keys_.emplace_back();
    return true;
  }

  bool key(string_t& name) override {
    if (parses_ && !keys_.back().insert(name).second) {
      throw BadValue("repeats the key '" + excerpt(name) + "', of which one would be dropped");
    }
    return string(name);
  }

  bool end_object() override {
    keys_.pop_back();
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const nlohmann::detail::exception& error) override {
    if (error.id == kNumberOverflow) return false;  // Some servers keep it, so let them judge.
    throw BadValue("is not valid JSON at byte " + std::to_string(position));
  }

 private:
  const Type& to_;
  bool parses_;
  bool rounds_decimals_;
  std::string_view rounding_key_;
  bool rounded_ = false;
  std::vector<std::unordered_set<std::string>> keys_;  // Of each open object.
};

}  // namespace

bool check_json(std::string_view document, const Type& to, bool rounds_decimals,
                std::string_view rounding_key) {
  Checker checker(to, rounds_decimals, rounding_key);
  nlohmann::json::sax_parse(document, &checker);
  return checker.rounded();
}

bool has_long_number(std::string_view text) {
  constexpr size_t kRun = 16;
  const auto is_numeric = [](char byte) { return (byte >= '0' && byte <= '9') || byte == '.'; };
  // Checks each window from its end, so that most bytes are never looked at.
  for (size_t end = kRun; end <= text.size();) {
    size_t run = 0;
    while (run < kRun && is_numeric(text[end - 1 - run])) ++run;
    if (run == kRun) return true;
    end += kRun - run;
  }
  return false;
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace rowlift
