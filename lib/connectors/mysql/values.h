#pragma once

#include <charconv>
#include <iterator>

#include "core/batch.h"
#include "core/calendar.h"

// Values as a batch holds them, alike from a query's result and from the binlog.
namespace rowlift::mysql {

inline bool is_on_calendar(CivilDate date) { return date.year != 0 && is_real_date(date); }

inline int64_t date_value(CivilDate date) {
  return is_on_calendar(date) ? days_from_civil(date) : pack_zero_date(date, 0);
}

inline int64_t timestamp_value(CivilDate date, int64_t time_of_day) {
  return is_on_calendar(date) ? days_from_civil(date) * kDay + time_of_day
                              : pack_zero_date(date, time_of_day);
}

inline void add_big_unsigned(uint64_t number, Column& column) {
  char* digits = column.buffer().room(20);
  column.buffer().end_at(std::to_chars(digits, digits + 20, number).ptr);
  column.end_bytes();
}

// The last `count` bits of big-endian `bytes`.
inline void add_bits(std::string_view bytes, int64_t count, Column& column) {
  for (int64_t bit = count - 1; bit >= 0; --bit) {
    const int64_t byte = std::ssize(bytes) - 1 - bit / 8;
    column.buffer().append(byte >= 0 && (bytes[byte] >> bit % 8 & 1) != 0 ? '1' : '0');
  }
  column.end_bytes();
}

}  // namespace rowlift::mysql
