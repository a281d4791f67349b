#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace rowlift {

// A zone of the system's tz database, or a fixed offset. Times count microseconds from 2000-01-01.
class TimeZone {
 public:
  enum class Match { unique, repeated, skipped };
  struct Instant {
    int64_t utc;  // The earlier one when the wall-clock time is repeated.
    Match match;
  };

  TimeZone() = default;  // UTC.

  // Accepts "UTC", a name such as "Europe/Paris", or an offset such as "+05:30".
  static std::optional<TimeZone> find(const std::string& name);

  const std::string& name() const { return name_; }
  bool is_utc() const { return rules_ == nullptr; }
  Instant to_utc(int64_t wall_clock) const;
  int64_t to_wall_clock(int64_t utc) const;

 private:
  struct Rules;
  std::string name_ = "UTC";
  std::shared_ptr<const Rules> rules_;
};

}  // namespace rowlift
