#include "connectors/kafka/placeholder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "formats/encodings.h"

namespace rowlift::kafka {
namespace {

constexpr std::array<std::string_view, 5> kPlaceholderTexts = {
    kPlaceholder,
    // Its bytes in base64 and in hex, and the name-based UUID of those bytes.
    "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==",
    "5f5f646562657a69756d5f756e617661696c61626c655f76616c7565",
    "b68a35a7-17ad-35b3-af2a-ae46edb4545a",
    // An hstore, which travels as JSON text by default.
    R"({"__debezium_unavailable_value":"__debezium_unavailable_value"})"};

bool is_placeholder_text(const Datum& datum) {
  return std::ranges::find(kPlaceholderTexts, datum.text) != kPlaceholderTexts.end();
}

double unscaled_size_of(std::string_view bytes) {
  double size = 0;
  for (const char byte : bytes) size = size * 256 + static_cast<unsigned char>(byte);
  return size;
}

// Whether an array's element is `number`. A decimal's scale is in the schema, which a message may
// lack, so its unscaled value may be `number` times any power of ten.
bool is_element_of(const Datum& element, double number) {
  Buffer bytes;
  double real = 0;
  switch (element.form) {
    case Datum::Form::integer: return static_cast<double>(element.number) == number;
    case Datum::Form::real: return std::bit_cast<double>(element.number) == number;
    case Datum::Form::numeral:
      std::from_chars(element.text.data(), element.text.data() + element.text.size(), real);
      return real == number;
    case Datum::Form::object: {
      const Datum* unscaled = element.find("value");
      return unscaled != nullptr && !unscaled->is_object() && is_element_of(*unscaled, number);
    }
    case Datum::Form::bytes: real = unscaled_size_of(element.text); break;
    case Datum::Form::string:
      if (append_from_base64(element.text, bytes)) real = unscaled_size_of(bytes.view());
      break;
    default: break;
  }
  if (real < number) return false;
  const double scale = std::log10(real / number);
  return std::abs(scale - std::round(scale)) < 1e-12;
}

// An array of numbers has one for each byte.
bool lists_placeholder_bytes(const Datum& array) {
  const Datum* element = array.first();
  for (const char byte : kPlaceholder) {
    if (element == array.past() || !is_element_of(*element, byte)) return false;
    element = element->past();
  }
  return element == array.past();
}

}  // namespace

bool spells_placeholder(const Datum& datum) {
  if (datum.span == 1) return is_placeholder_text(datum);
  const bool has_one_member = datum.span == 2;
  if (datum.is_object())
    return has_one_member && datum.first()->name == kPlaceholder &&
           datum.first()->text == kPlaceholder;
  return has_one_member ? is_placeholder_text(*datum.first()) : lists_placeholder_bytes(datum);
}

}  // namespace rowlift::kafka
