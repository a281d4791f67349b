#include "core/decimal.h"

#include <catch2/catch.hpp>

namespace rowlift {
namespace {

TEST_CASE("numbers in text become plain decimals") {
  const auto [text, plain] = GENERATE(table<std::string, std::string>({{"007.50", "7.50"},
                                                                       {" +.5 ", "0.5"},
                                                                       {"-0.00", "0.00"},
                                                                       {"1.2345e-5", "0.000012345"},
                                                                       {"12E+3", "12000"},
                                                                       {"5.", "5"},
                                                                       {"-inf", "-Infinity"}}));
  Buffer out;
  REQUIRE(append_decimal(text, out));
  CHECK(out.view() == plain);
}

TEST_CASE("other text is no number") {
  Buffer out;
  CHECK_FALSE(append_decimal(
      GENERATE("", ".", "-", "1a", "1,5", "1.2.3", "1e", "e5", "1e999999999", "0x10"), out));
}

TEST_CASE("decimals round half away from zero") {
  const auto [decimal, scale, rounded, changed] =
      GENERATE(table<std::string, int, std::string, bool>({{"1.255", 2, "1.26", true},
                                                           {"-9.995", 2, "-10.00", true},
                                                           {"-0.004", 2, "0.00", true},
                                                           {"1.2500", 2, "1.25", false},
                                                           {"1550", -2, "1600", true},
                                                           {"49", -3, "0", true}}));
  Buffer out;
  CHECK(append_rounded(decimal, scale, out) == changed);
  CHECK(out.view() == rounded);
}

TEST_CASE("decimals sort by value") {
  const std::vector<std::string> rising = {"-Infinity", "-10", "-9.5", "-0.01",    "0",  "0.1",
                                           "0.11",      "2",   "10",   "Infinity", "NaN"};
  for (size_t at = 1; at < rising.size(); ++at) {
    CHECK(compare_decimals(rising[at - 1], rising[at]) < 0);
    CHECK(compare_decimals(rising[at], rising[at - 1]) > 0);
  }
  CHECK(compare_decimals("1.50", "1.5") == 0);
}

}  // namespace
}  // namespace rowlift
