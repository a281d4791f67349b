#include "core/time_zone.h"

#include <cctz/civil_time.h>
#include <cctz/time_zone.h>

#include <cctype>

namespace rowlift {
namespace {

constexpr int64_t kMicros = 1'000'000;
constexpr int64_t kUnixSecondsAt2000 = 946'684'800;

int64_t whole_seconds(int64_t micros) { return micros / kMicros - (micros % kMicros < 0 ? 1 : 0); }

std::optional<cctz::seconds> parse_offset(const std::string& text) {
  if (text.size() != 6 || (text[0] != '+' && text[0] != '-') || text[3] != ':') return {};
  for (const size_t at : {1, 2, 4, 5}) {
    if (std::isdigit(static_cast<unsigned char>(text[at])) == 0) return {};
  }
  const int hours = std::stoi(text.substr(1, 2));
  const int minutes = std::stoi(text.substr(4, 2));
  if (hours > 15 || minutes > 59) return {};
  return cctz::seconds((text[0] == '-' ? -60 : 60) * (hours * 60 + minutes));
}

// cctz would read a path as a zone file, and "localtime" as whatever this machine is set to.
bool is_zone_name(const std::string& name) {
  return !name.empty() && std::isupper(static_cast<unsigned char>(name[0])) != 0 &&
         name.find_first_of(".:") == std::string::npos;
}

}  // namespace

struct TimeZone::Rules {
  cctz::time_zone zone;
};

std::optional<TimeZone> TimeZone::find(const std::string& name) {
  TimeZone found;
  if (name == "UTC" || name == "utc") return found;
  Rules rules;
  if (const auto offset = parse_offset(name)) {
    rules.zone = cctz::fixed_time_zone(*offset);
  } else if (!is_zone_name(name) || !cctz::load_time_zone(name, &rules.zone)) {
    return {};
  }
  found.name_ = name;
  found.rules_ = std::make_shared<Rules>(rules);
  return found;
}

TimeZone::Instant TimeZone::to_utc(int64_t wall_clock) const {
  if (is_utc()) return {wall_clock, Match::unique};
  const int64_t seconds = whole_seconds(wall_clock);
  const auto found = rules_->zone.lookup(cctz::civil_second(2000, 1, 1) + seconds);
  const int64_t shift = found.pre.time_since_epoch().count() - kUnixSecondsAt2000 - seconds;
  Match match = Match::unique;
  if (found.kind == cctz::time_zone::civil_lookup::REPEATED) match = Match::repeated;
  if (found.kind == cctz::time_zone::civil_lookup::SKIPPED) match = Match::skipped;
  return {wall_clock + shift * kMicros, match};
}

int64_t TimeZone::to_wall_clock(int64_t utc) const {
  if (is_utc()) return utc;
  const cctz::time_point<cctz::seconds> point(
      cctz::seconds(whole_seconds(utc) + kUnixSecondsAt2000));
  return utc + rules_->zone.lookup(point).offset * kMicros;
}

}  // namespace rowlift
