#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

namespace rowlift {

constexpr int64_t kSecond = 1'000'000;
constexpr int64_t kDay = 86'400 * kSecond;
constexpr int64_t kInfinity = std::numeric_limits<int64_t>::max();
constexpr int64_t kMinusInfinity = std::numeric_limits<int64_t>::min();

// Room for the text of any date, time or timestamp.
constexpr size_t kCalendarTextSize = 48;

struct CivilDate {
  int64_t year = 0;  // 0 is 1 BC.
  int month = 0;
  int day = 0;
};

constexpr int64_t floor_divide(int64_t number, int64_t unit) {
  return number / unit - (number % unit < 0 ? 1 : 0);
}

// The microseconds in the last digit of a time that keeps `scale` fractional digits.
constexpr int64_t time_unit(int scale) { return scale >= 6 ? 1 : 10 * time_unit(scale + 1); }

bool is_real_date(CivilDate date);
int64_t days_from_civil(CivilDate date);
CivilDate civil_from_days(int64_t days);
int64_t timestamp_now();

// Some servers store dates that no calendar has, such as 0000-00-00 and 2024-03-00. They are packed
// far below every real value, alike for dates and timestamps.
int64_t pack_zero_date(CivilDate date, int64_t time_of_day);
constexpr bool is_zero_date(int64_t value) {
  return value > kMinusInfinity && value < kMinusInfinity + 400'000'000'000'000'000;
}
constexpr bool is_infinite(int64_t value) { return value == kInfinity || value == kMinusInfinity; }
constexpr bool is_ordinary(int64_t value) { return !is_infinite(value) && !is_zero_date(value); }

// Each writes ISO 8601 with a space for the T, and returns the end of what it wrote.
char* write_date(int64_t days, char* out);
char* write_time(int64_t micros, char* out);
char* write_timestamp(int64_t micros, bool with_offset, char* out);

struct ParsedTime {
  int64_t micros = 0;
  bool has_offset = false;  // If so, `micros` is in UTC.
  bool rounded = false;     // The text had digits below a microsecond.
};

// A date, with or without a time of day and an offset.
std::optional<ParsedTime> parse_timestamp(std::string_view text);
// [-]H:MM[:SS[.F]], or an ISO 8601 duration of days and less.
std::optional<ParsedTime> parse_time(std::string_view text);

}  // namespace rowlift
