#include "core/time_zone.h"

#include <catch2/catch.hpp>

namespace rowlift {
namespace {

constexpr int64_t kHour = 3'600'000'000;

TEST_CASE("a zone shifts wall-clock times both ways") {
  const TimeZone zone = TimeZone::find("America/New_York").value();
  CHECK(zone.to_utc(1).utc == 5 * kHour + 1);
  CHECK(zone.to_wall_clock(-1) == -5 * kHour - 1);
  CHECK(TimeZone::find("+05:30").value().to_wall_clock(0) == 11 * kHour / 2);
}

TEST_CASE("a zone knows its skipped and repeated hours") {
  const TimeZone zone = TimeZone::find("America/New_York").value();
  const int64_t april_2 = kHour * 24 * 92;
  const int64_t october_29 = kHour * 24 * 302;
  CHECK(zone.to_utc(april_2 + 5 * kHour / 2).match == TimeZone::Match::skipped);
  CHECK(zone.to_utc(october_29 + kHour).match == TimeZone::Match::repeated);
  CHECK(zone.to_utc(october_29 + kHour).utc == october_29 + 5 * kHour);
}

TEST_CASE("only names and offsets are zones") {
  CHECK_FALSE(
      TimeZone::find(GENERATE("", "Mars/Olympus", "/etc/localtime", "localtime", "+99:00")));
}

}  // namespace
}  // namespace rowlift
