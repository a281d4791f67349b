#include "task/state/watermark.h"

#include <catch2/catch.hpp>

#include "core/conversion.h"

namespace rowlift {
namespace {

std::optional<std::string> greatest(Kind kind, const std::vector<std::string>& values) {
  Watermark watermark({.kind = kind});
  for (const std::string& value : values) watermark.observe(value);
  return watermark.text();
}

TEST_CASE("a watermark is the greatest value in the source's order") {
  CHECK(greatest(Kind::integer, {}) == std::nullopt);
  CHECK(greatest(Kind::integer, {"-3", "-20"}) == "-3");
  CHECK(greatest(Kind::big_unsigned, {"9", "18446744073709551615", "10"}) ==
        "18446744073709551615");
  CHECK(greatest(Kind::float64, {"1", "NaN", "Infinity"}) == "NaN");
  CHECK(greatest(Kind::date, {"2024-03-00", "2024-02-29"}) == "2024-03-00");
  CHECK(greatest(Kind::date, {"2024-03-00", "2024-03-01"}) == "2024-03-01");
}

TEST_CASE("a look-back never stops short") {
  CHECK(Watermark::look_back({.kind = Kind::timestamp}, "2024-01-01 00:00:00.123456", 1) ==
        "2023-12-31 23:59:59.123456");
  CHECK(Watermark::look_back({.kind = Kind::date}, "2024-01-02", 1) == "2024-01-01");
  CHECK(Watermark::look_back({.kind = Kind::decimal}, "-1.5", 1) == "-3");
  CHECK(Watermark::look_back({.kind = Kind::integer, .min = 0}, "5", 10) == std::nullopt);
}

TEST_CASE("a watermark given by hand takes the stored spelling") {
  CHECK(Watermark::canonical({.kind = Kind::timestamp_tz}, "2024-01-01T01:00:00+01") ==
        "2024-01-01 00:00:00+00:00");
  CHECK_THROWS_AS(Watermark::canonical({.kind = Kind::integer}, "1; DROP"), BadValue);
}

}  // namespace
}  // namespace rowlift
