// Each shortcut of the decoder must give what the general way gives.

#include <catch2/catch.hpp>
#include <random>

#include "connector/table.h"
#include "core/conversion.h"
#include "core/text.h"
#include "formats/encodings.h"
#include "formats/json_reader.h"
#include "formats/member.h"
#include "formats/message_type.h"
#include "formats/small_decimal.h"

namespace rowlift::kafka {
namespace {

// clang-format off
const Names kSoundScalars = {
    "null", "true", "false", "0", "-0", "7", "1234567", "12345678", "-1234567", "1.50", "0e0", "1E+9",
    "999999999999999999", "-999999999999999999", "9999999999999999999", R"("")", R"("a")",
    R"("seven b")", R"("eight by")", R"("a},\u007f")", R"("Crème ☃ 🙂")", R"("é")", "\"\x7f #!]\""};
const Names kOddValues = {
    "", " 1", "1 ", "00", "01", "-01", "-", "1.", ".5", "1e", "1e+", "+1", "1x", "1:", "1/", "nul", "nulll",
    "tru", "fals", "falsee", "N", "\"", R"("a)", R"("a"")", R"("\"")", R"("\\")", R"("\x")", "\"\n\"",
    "\"\xff\"", "\"\xc3\"", "\"1234567\xc3\"", "\"12345678\xed\xa0\x80\"", "1\xb0", std::string("\"\0\"", 3),
    "{}", "[]", "[1]", R"({"v":1})", "1,2", R"(1,"v":2)", "1}", "1]"};
const Names kLayouts = {
    "%", "[%,%]", R"({"v":%})", R"({"v":%,"w":%})", R"({"w":%,"v":%})", "{ \"v\" : % ,\n\"\":[ % , {} ] } ",
    R"({"before":%,"after":{"a name that is longer than three words":%,"é":%},"v":%})",
    R"({"before":%,"after":{"a name that is longer than three wordz":%,"é":%},"v":%})"};
// clang-format on

const std::string& any_of(const Names& names, std::mt19937& random) {
  return names[random() % names.size()];
}

std::string document_in(const std::string& layout, std::mt19937& random) {
  std::string text;
  for (const char byte : layout) {
    if (byte != '%') {
      text += byte;
    } else {
      text +=
          random() % 3 == 0 ? "7" : any_of(random() % 16 == 0 ? kOddValues : kSoundScalars, random);
    }
  }
  if (random() % 32 == 0 && !text.empty())
    text[random() % text.size()] ^= static_cast<char>(1 << random() % 8);
  if (random() % 64 == 0) text.resize(random() % (text.size() + 2), ']');
  return text;
}

struct Reading {
  std::string shown;
  bool by_template = false;
};

Reading reading_of(const std::string& text, JsonReader& reader, Member& member) {
  try {
    const Datum& root = reader.read(text);
    const Datum* found = member.in(&root);
    Names parts = {std::to_string(found != nullptr ? found - &root : 0)};
    for (const Datum* at = &root; at != root.past(); ++at) {
      parts.push_back(
          join(Names{std::to_string(static_cast<int>(at->form)), std::to_string(at->span),
                     std::string(at->name), std::string(at->text), std::to_string(at->number),
                     at->is_whole ? "whole" : ""}));
    }
    return {join(parts, "; "), root.layout != 0};
  } catch (const Undecodable& fault) {
    return {fault.reason};
  }
}

void compare_readers(int rounds) {
  std::mt19937 random(Catch::rngSeed());
  JsonReader seasoned;
  Member seasoned_member("v");
  std::string layout = kLayouts.front();
  int by_template = 0;
  for (int round = 0; round < rounds; ++round) {
    if (random() % 8 == 0) layout = any_of(kLayouts, random);
    const std::string text = document_in(layout, random);
    JsonReader fresh;
    Member fresh_member("v");
    const Reading expected = reading_of(text, fresh, fresh_member);
    const Reading found = reading_of(text, seasoned, seasoned_member);
    if (found.shown != expected.shown || expected.by_template)
      FAIL(text << "\ngave " << found.shown << "\nand not " << expected.shown);
    by_template += found.by_template ? 1 : 0;
  }
  CHECK(by_template > rounds / 10);
}

TEST_CASE("JSON reads the same through a template as through the parser", "[kafka]") {
  compare_readers(20'000);
}

TEST_CASE("much JSON reads the same through a template", "[kafka][.long]") {
  compare_readers(2'000'000);
}

TEST_CASE("a short whole number's value is that of its digits", "[kafka]") {
  JsonReader reader;
  for (int64_t number = 0; number < 200'000'000; number += 1 + number / 50) {
    for (const int64_t signed_number : {number, -number}) {
      const Datum& value = *reader.read("{\"v\":" + std::to_string(signed_number) + "}").first();
      REQUIRE((value.is_whole && value.number == signed_number));
    }
  }
}

TEST_CASE("a small decimal is the general one, or is left to that", "[kafka]") {
  std::mt19937 random(Catch::rngSeed());
  for (int round = 0; round < 5000; ++round) {
    const auto precision = static_cast<int>(1 + random() % 19);
    const auto scale = static_cast<int>(random() % (precision + 1));
    const Type type =
        message_type("decimal(" + std::to_string(precision) + "," + std::to_string(scale) + ")")
            .value();
    std::string bytes(1 + random() % 8, '\0');
    for (char& byte : bytes)
      byte = random() % 2 == 0 ? "\0\xff\x80"[random() % 3] : static_cast<char>(random());
    Buffer general;
    Buffer base64;
    append_unscaled(bytes, scale, general);
    append_base64(bytes, base64);
    std::string expected;
    try {
      Conversion conversion;
      expected = fit({0, general.view()}, type, conversion).bytes;
    } catch (const BadValue&) {
      expected = "";
    }
    CAPTURE(type.name, to_hex(bytes));
    SmallDecimal small(type);
    REQUIRE(small.from_bytes(bytes) == expected);
    REQUIRE(small.from_base64(base64.view()) == (bytes.size() <= 6 ? expected : ""));
  }
  SmallDecimal small(message_type("decimal(18,2)").value());
  for (const char* text : {"", "AQ=", "A===", "====", "AQ=A", "A?==", "AQ==AQ=="})
    CHECK(small.from_base64(text).empty());
}

}  // namespace
}  // namespace rowlift::kafka
