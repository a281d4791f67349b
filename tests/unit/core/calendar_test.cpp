#include "core/calendar.h"

#include <catch2/catch.hpp>
#include <chrono>

#include "core/value_text.h"

namespace rowlift {
namespace {

TEST_CASE("days agree with the standard library's calendar") {
  using namespace std::chrono;
  const sys_days epoch = year{2000} / January / 1;
  int wrong = 0;
  for (int count = -2'450'000; count < 3'000'000; count += 97) {
    const year_month_day expected = epoch + days{count};
    const CivilDate date = civil_from_days(count);
    const bool same = year_month_day(year(static_cast<int>(date.year)), month(date.month),
                                     day(date.day)) == expected;
    if (!same || days_from_civil(date) != count || !is_real_date(date)) ++wrong;
  }
  CHECK(wrong == 0);
}

TEST_CASE("a timestamp's text comes back as it was") {
  const std::string text = GENERATE("2024-02-29 23:59:59.999999", "1999-12-31 00:00:00.5",
                                    "0001-01-01 00:00:00 BC", "294276-12-31 00:00:00", "infinity",
                                    "-infinity", "0000-00-00 00:00:00", "2024-03-00 08:00:00");
  CHECK(text_of(Kind::timestamp, {parse_timestamp(text).value().micros, {}}) == text);
}

TEST_CASE("an offset moves a timestamp to UTC") {
  const std::string text = GENERATE("2000-01-01T05:30:00+05:30", "1999-12-31 19:03:58-04:56:02",
                                    "2000-01-01 00:00Z", "2000-01-01 01:00:00 +0100");
  const ParsedTime parsed = parse_timestamp(text).value();
  CHECK(parsed.micros == 0);
  CHECK(parsed.has_offset);
}

TEST_CASE("text that is no timestamp is not guessed at") {
  CHECK_FALSE(
      parse_timestamp(GENERATE("", "now", "2023-02-29", "1900-02-29", "2024-04-31", "2024-13-01",
                               "03/02/2024", "2024-01-01 25:00:00", "2024-01-01 10:60:00",
                               "2024-01-01 10:00:00 EST", "2024-01-01 10:00:00.")));
}

TEST_CASE("lengths of time are read in both spellings") {
  CHECK(parse_time("-838:59:59.5").value().micros == -3'020'399'500'000);
  CHECK(parse_time("P1DT-2H0.25S").value().micros == 22 * kDay / 24 + kSecond / 4);
  CHECK(parse_time("PT-0.5S").value().micros == -kSecond / 2);
  CHECK(parse_time("00:00:00.0000005").value().rounded);
  CHECK_FALSE(parse_time("P1M"));
}

}  // namespace
}  // namespace rowlift
