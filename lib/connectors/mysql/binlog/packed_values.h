#pragma once

#include <cstdint>

#include "connectors/mysql/binlog/byte_reader.h"
#include "core/buffer.h"
#include "core/calendar.h"

// Decimals, dates and times as the server stores them. Each is read as core/type.h holds it.
namespace rowlift::binlog {

// In bytes.
size_t decimal_size(int precision, int scale);
size_t fraction_size(int scale);

// Writes every digit of the scale, as the server does.
void append_packed_decimal(ByteReader& in, int precision, int scale, Buffer& out);

int64_t read_date(ByteReader& in);
int64_t read_time(ByteReader& in, int scale);
int64_t read_datetime(ByteReader& in, int scale);
int64_t read_timestamp(ByteReader& in, int scale);

int64_t from_unix_time(int64_t seconds, int64_t micros);

// The fields of the server's 64-bit form of a time or a datetime, which binary JSON holds as it is.
struct TimeFields {
  bool negative = false;
  CivilDate date;
  int64_t hours = 0;
  int minutes = 0;
  int seconds = 0;
  int micros = 0;

  static TimeFields of_time(int64_t packed);
  static TimeFields of_datetime(int64_t packed);
};

}  // namespace rowlift::binlog
