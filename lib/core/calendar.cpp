#include "core/calendar.h"

#include <algorithm>
#include <charconv>
#include <chrono>

#include "core/text.h"

namespace rowlift {
namespace {

constexpr int64_t kMinute = 60 * kSecond;
constexpr int64_t kHour = 60 * kMinute;
constexpr int64_t kDaysInEra = 146'097;  // 400 years; one starts on 2000-03-01.
constexpr int64_t kDaysBeforeMarch = 60;
constexpr int64_t kLastTimestampYear = 294'276;

char* write(std::string_view text, char* out) { return std::ranges::copy(text, out).out; }

char* write_two(int64_t number, char* out) {
  out[0] = static_cast<char>('0' + number / 10);
  out[1] = static_cast<char>('0' + number % 10);
  return out + 2;
}

char* write_civil(CivilDate date, char* out) {
  out = date.year > 9999 ? std::to_chars(out, out + 12, date.year).ptr
                         : write_two(date.year % 100, write_two(date.year / 100, out));
  *out++ = '-';
  out = write_two(date.month, out);
  *out++ = '-';
  return write_two(date.day, out);
}

char* write_moment(int64_t value, bool with_time, bool with_offset, char* out) {
  if (is_infinite(value)) return write(value == kInfinity ? "infinity" : "-infinity", out);
  CivilDate date;
  int64_t time_of_day = 0;
  bool before_christ = false;
  if (is_zero_date(value)) {
    const int64_t packed = value - kMinusInfinity - 1;
    const int64_t days = packed / kDay;
    date = {days / 32 / 13, static_cast<int>(days / 32 % 13), static_cast<int>(days % 32)};
    time_of_day = packed % kDay;
  } else {
    const int64_t days = with_time ? floor_divide(value, kDay) : value;
    date = civil_from_days(days);
    if (with_time) time_of_day = value - days * kDay;
    before_christ = date.year < 1;
    if (before_christ) date.year = 1 - date.year;
  }
  out = write_civil(date, out);
  if (with_time) out = write_time(time_of_day, write(" ", out));
  if (with_offset && !is_zero_date(value)) out = write("+00:00", out);
  return before_christ ? write(" BC", out) : out;
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(trim(text)) {}

  bool finished() const { return ok_ && rest_.empty(); }
  bool more() const { return ok_ && !rest_.empty(); }
  bool at_digit() const { return more() && rest_[0] >= '0' && rest_[0] <= '9'; }
  bool rounded() const { return rounded_; }
  void require(bool condition) { ok_ = ok_ && condition; }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  int64_t number(int least_digits, int most_digits) {
    int64_t value = 0;
    int count = 0;
    for (; count < most_digits && at_digit(); ++count) value = value * 10 + digit();
    require(count >= least_digits);
    return value;
  }

  int64_t fraction() {
    if (!take(".")) return 0;
    require(at_digit());
    int64_t micros = 0;
    for (int64_t unit = kSecond / 10; unit > 0 && at_digit(); unit /= 10) micros += unit * digit();
    for (bool first = true; at_digit(); first = false) {
      const int dropped = digit();
      if (first && dropped >= 5) ++micros;
      rounded_ = rounded_ || dropped != 0;
    }
    return micros;
  }

  int64_t clock(int hour_digits) {
    int64_t micros = number(1, hour_digits) * kHour;
    require(take(":"));
    micros += sixtieths() * kMinute;
    if (take(":")) {
      micros += sixtieths() * kSecond;
      micros += fraction();
    }
    return micros;
  }

  std::optional<int64_t> offset() {
    if (take("Z") || take(" UTC")) return 0;
    const bool behind = take("-") || take(" -");
    if (!behind && !take("+") && !take(" +")) return {};
    int64_t micros = number(2, 2) * kHour;
    if (take(":") || at_digit()) micros += sixtieths() * kMinute;
    if (take(":")) micros += sixtieths() * kSecond;
    require(micros < 16 * kHour);
    return behind ? -micros : micros;
  }

 private:
  int digit() {
    const int value = rest_[0] - '0';
    rest_.remove_prefix(1);
    return value;
  }

  int64_t sixtieths() {
    const int64_t value = number(2, 2);
    require(value < 60);
    return value;
  }

  std::string_view rest_;
  bool ok_ = true;
  bool rounded_ = false;
};

int64_t scan_iso_duration(Scanner& in) {
  int64_t total = 0;
  bool in_time = false;
  for (int parts = 0; in.more(); ++parts) {
    in_time = in.take("T") || in_time;
    const bool negative = in.take("-");
    const int64_t count = in.number(1, 7);
    const int64_t fraction = in.fraction();
    int64_t unit = 0;
    if (!in_time && in.take("D")) unit = kDay;
    if (in_time) unit = in.take("H") ? kHour : in.take("M") ? kMinute : in.take("S") ? kSecond : 0;
    in.require(parts < 4 && unit != 0 && (fraction == 0 || unit == kSecond));
    total += (negative ? -1 : 1) * (count * unit + fraction);
  }
  return total;
}

}  // namespace

bool is_real_date(CivilDate date) {
  if (date.month < 1 || date.month > 12 || date.day < 1) return false;
  if (date.month != 2) return date.day <= 30 + (date.month + date.month / 8) % 2;
  const bool leap = date.year % 4 == 0 && (date.year % 100 != 0 || date.year % 400 == 0);
  return date.day <= (leap ? 29 : 28);
}

// std::chrono's calendar stops at the year 32767, and a server's may not. Years here start in
// March, which puts the leap day last.
int64_t days_from_civil(CivilDate date) {
  const int64_t years = date.year - 2000 - (date.month <= 2 ? 1 : 0);
  const int64_t era = floor_divide(years, 400);
  const int64_t year = years - era * 400;
  const int64_t day = (153 * ((date.month + 9) % 12) + 2) / 5 + date.day - 1;
  return era * kDaysInEra + year * 365 + year / 4 - year / 100 + day + kDaysBeforeMarch;
}

CivilDate civil_from_days(int64_t days) {
  const int64_t era = floor_divide(days - kDaysBeforeMarch, kDaysInEra);
  const auto of_era = static_cast<uint32_t>(days - kDaysBeforeMarch - era * kDaysInEra);
  const uint32_t year = (of_era - of_era / 1460 + of_era / 36'524 - of_era / 146'096) / 365;
  const uint32_t of_year = of_era - (year * 365 + year / 4 - year / 100);
  const uint32_t months = (5 * of_year + 2) / 153;
  return {2000 + era * 400 + year + (months >= 10 ? 1 : 0), static_cast<int>((months + 2) % 12 + 1),
          static_cast<int>(of_year - (153 * months + 2) / 5 + 1)};
}

int64_t timestamp_now() {
  const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(since_1970).count() +
         days_from_civil({1970, 1, 1}) * kDay;
}

int64_t pack_zero_date(CivilDate date, int64_t time_of_day) {
  return kMinusInfinity + 1 + ((date.year * 13 + date.month) * 32 + date.day) * kDay + time_of_day;
}

char* write_date(int64_t days, char* out) { return write_moment(days, false, false, out); }

char* write_timestamp(int64_t micros, bool with_offset, char* out) {
  return write_moment(micros, true, with_offset, out);
}

char* write_time(int64_t micros, char* out) {
  if (micros < 0) {
    *out++ = '-';
    micros = -micros;
  }
  const int64_t hours = micros / kHour;
  out = hours > 99 ? std::to_chars(out, out + 12, hours).ptr : write_two(hours, out);
  *out++ = ':';
  out = write_two(micros / kMinute % 60, out);
  *out++ = ':';
  out = write_two(micros / kSecond % 60, out);
  const int64_t fraction = micros % kSecond;
  if (fraction == 0) return out;
  *out++ = '.';
  out = write_two(fraction / 10'000, out);
  out = write_two(fraction % 100, write_two(fraction / 100 % 100, out));
  while (out[-1] == '0') --out;
  return out;
}

std::optional<ParsedTime> parse_timestamp(std::string_view text) {
  if (same_ignoring_case(text, "infinity")) return ParsedTime{kInfinity};
  if (same_ignoring_case(text, "-infinity")) return ParsedTime{kMinusInfinity};
  const bool before_christ = text.ends_with(" BC");
  Scanner in(before_christ ? text.substr(0, text.size() - 3) : text);
  CivilDate date;
  date.year = in.number(4, 6);
  in.require(in.take("-"));
  date.month = static_cast<int>(in.number(2, 2));
  in.require(in.take("-"));
  date.day = static_cast<int>(in.number(2, 2));
  int64_t time_of_day = 0;
  std::optional<int64_t> offset;
  if (in.take(" ") || in.take("T")) {
    time_of_day = in.clock(2);
    offset = in.offset();
  }
  if (!in.finished() || time_of_day > kDay || date.year > kLastTimestampYear) return {};
  if (date.year == 0 || date.month == 0 || date.day == 0) {
    if (date.year > 9999 || date.month > 12 || date.day > 31 || time_of_day == kDay) return {};
    return ParsedTime{pack_zero_date(date, time_of_day)};
  }
  if (before_christ) date.year = 1 - date.year;
  if (!is_real_date(date) || date.year < -4713) return {};
  return ParsedTime{days_from_civil(date) * kDay + time_of_day - offset.value_or(0),
                    offset.has_value(), in.rounded()};
}

std::optional<ParsedTime> parse_time(std::string_view text) {
  Scanner in(text);
  const int64_t sign = in.take("-") ? -1 : 1;
  const bool iso = in.take("P");
  in.require(in.more());
  const int64_t micros = iso ? scan_iso_duration(in) : in.clock(7);
  if (!in.finished()) return {};
  return ParsedTime{sign * micros, false, in.rounded()};
}

}  // namespace rowlift
