#include "core/converter.h"

#include <catch2/catch.hpp>

#include "connectors/mysql/types.h"
#include "connectors/postgres/types.h"
#include "core/value_text.h"

namespace rowlift {
namespace {

using namespace postgres;

Type pg(TypeId id) { return built_in_type(id).value(); }
Type my(const std::string& declaration, const std::string& collation = "utf8mb4_bin") {
  return mysql::parse_type(declaration, collation, {});
}
Type array_of(const Type& element) {
  return {.kind = Kind::array, .name = "array", .element = std::make_shared<Type>(element)};
}

// The stored text with " ~" if it was rounded, or the reason for refusing it.
std::string convert(const std::string& text, const Type& from, const Type& to,
                    bool rounds_decimals = true) {
  Conversion parsing;
  const Value value =
      from.kind == Kind::array ? Value{0, text} : translate({0, text}, Type{}, from, parsing);
  Column column;
  column.add_null();
  is_fixed_width(from.kind) ? column.add_number(value.number) : column.add_bytes(value.bytes);
  REQUIRE(can_convert(from, to));
  Converter converter(from, to, TimeZone(), false, rounds_decimals);
  std::vector<Converter::Failure> failures;
  const Column& converted = converter.convert(column, failures);
  REQUIRE(converted.is_null(0));
  if (!failures.empty()) return failures.at(0).reason;
  return text_of(to.kind, converted, 1).value() + (converter.rounded() ? " ~" : "");
}

using Catch::Contains;

TEST_CASE("numbers convert exactly, or round where the type does") {
  CHECK(convert("18446744073709551615", my("bigint unsigned"), pg(kNumeric)) ==
        "18446744073709551615");
  CHECK(convert("5.00", pg(kNumeric), my("tinyint")) == "5");
  CHECK(convert("1.255", pg(kNumeric), my("decimal(4,2)")) == "1.26 ~");
  CHECK(convert("9007199254740993", pg(kInt8), pg(kFloat8)) == "9.007199254740992e+15 ~");
  CHECK(convert("0.1", pg(kNumeric), pg(kFloat8)) == "0.1");
  CHECK(convert("0.1", pg(kFloat8), my("float")) == "0.1 ~");
  CHECK(convert("1152921504606846976", pg(kFloat8), pg(kInt8)) == "1152921504606846976");
  CHECK(convert("5", pg(kInt4), my("bit(4)")) == "0101");
}

TEST_CASE("a number that does not fit is refused") {
  CHECK_THAT(convert("18446744073709551615", my("bigint unsigned"), pg(kInt8)),
             Contains("out of range"));
  CHECK_THAT(convert("-1", pg(kInt4), my("bigint unsigned")), Contains("out of range"));
  CHECK_THAT(convert("99.995", pg(kNumeric), my("decimal(4,2)")), Contains("out of range"));
  CHECK_THAT(convert("1e-50", pg(kFloat8), pg(kFloat4)), Contains("out of range"));
  CHECK_THAT(convert("1.5", pg(kNumeric), pg(kInt4)), Contains("not a whole number"));
  CHECK_THAT(convert("NaN", pg(kFloat8), my("double")), Contains("not a finite number"));
  CHECK_THAT(convert("7", my("tinyint(1)"), pg(kBool)), Contains("neither 0 nor 1"));
  CHECK_THAT(convert("24", pg(kInt4), my("year")), Contains("out of range"));
}

TEST_CASE("text is checked for length and repertoire") {
  CHECK(convert("é€ü", pg(kText), my("varchar(3)", "latin1_bin")) == "é€ü");
  CHECK_THAT(convert("ab  ", pg(kText), my("varchar(3)")), Contains("4 characters for 3"));
  CHECK_THAT(convert("😀", pg(kText), my("text", "utf8mb3_bin")), Contains("character set"));
  CHECK_THAT(convert(std::string("a\0b", 3), my("text"), pg(kText)),
             Contains("'a\\x00b' holds a NUL"));
  CHECK_THAT(convert("\xED\xA0\x80", my("blob"), pg(kText)), Contains("not UTF-8"));
  CHECK_THAT(convert("ab", pg(kBytea), my("binary(4)")), Contains("too short"));
  CHECK(convert("it's", pg(kText), my("enum('a\\\\b','it''s')")) == "it's");
  CHECK_THAT(convert("2", pg(kText), my("enum('a','b')")), Contains("labels"));
}

TEST_CASE("times keep their value or are refused") {
  CHECK(convert("2024-12-31 23:59:59.6", pg(kTimestamp), my("datetime")) ==
        "2025-01-01 00:00:00 ~");
  CHECK_THAT(convert("9999-12-31 23:59:59.6", pg(kTimestamp), my("datetime")),
             Contains("out of range"));
  CHECK_THAT(convert("2040-01-01", pg(kTimestampTz), my("timestamp")), Contains("out of range"));
  CHECK_THAT(convert("2024-01-01 00:00:01", pg(kTimestamp), pg(kDate)), Contains("time of day"));
  CHECK_THAT(convert("infinity", pg(kDate), my("date")), Contains("not a finite date"));
  CHECK(convert("PT100H", pg(kInterval), my("time")) == "100:00:00");
  CHECK_THAT(convert("-01:30:00", my("time"), pg(kTime)), Contains("out of range"));
}

TEST_CASE("JSON is checked for what a parsing store would change") {
  CHECK_THAT(convert(R"({"a":1,"a":2})", pg(kJson), pg(kJsonb)), Contains("repeats the key"));
  CHECK_THAT(convert(R"(["\u0000"])", my("json"), pg(kJsonb)), Contains("NUL"));
  CHECK_THAT(convert("{oops", pg(kText), my("json")), Contains("not valid JSON"));
  CHECK(convert("[0.10000000000000001]", pg(kJsonb), my("json"), false) ==
        "[0.10000000000000001] ~");
  CHECK_THAT(convert("[0.10000000000000001, 0.1234567890123456789]", pg(kJsonb), my("json"), false),
             Contains("0.1234567890123456789, whose last digits"));
  CHECK(convert("[1.10]", pg(kJson), my("json")) == "[1.10]");
}

TEST_CASE("arrays convert item by item") {
  CHECK(convert(R"({{"a,\"b",NULL},{"NULL",c}})", array_of(pg(kText)), my("json")) ==
        R"([["a,\"b",null],["NULL","c"]])");
  CHECK(convert("[1, null, 12345678901234567890123]", pg(kJson), array_of(pg(kNumeric))) ==
        R"({"1",null,"12345678901234567890123"})");
  CHECK(convert("[0:1]={1,2}", array_of(pg(kInt8)), array_of(pg(kInt2))) == R"([0:1]={"1","2"})");
  CHECK(convert("a,b", my("set('a','b')"), array_of(pg(kText))) == R"({"a","b"})");
  CHECK_THAT(convert("{1,70000}", array_of(pg(kInt8)), array_of(pg(kInt2))),
             Contains("element '70000'"));
  CHECK_THAT(convert(GENERATE("{1,}", "{1", "{1}2", "1", "{\"1}"), pg(kText), array_of(pg(kInt2))),
             Contains("not an array"));
}

}  // namespace
}  // namespace rowlift
