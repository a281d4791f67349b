#include "connectors/mysql/session_zone.h"

#include <algorithm>

#include "connectors/mysql/zone_use.h"
#include "core/calendar.h"
#include "core/text.h"
#include "core/time_zone.h"

namespace rowlift::mysql {
namespace {

// Instants across TIMESTAMP's range, a week apart.
std::vector<int64_t> sample_instants() {
  std::vector<int64_t> instants;
  for (int64_t day = days_from_civil({1970, 1, 4}); day < days_from_civil({2038, 1, 1}); day += 7)
    instants.push_back(day * kDay + kDay / 2);
  return instants;
}

bool session_keeps(Connection& connection, const TimeZone& zone) {
  const int64_t epoch = days_from_civil({1970, 1, 1}) * kDay;
  const auto agrees = [&](int64_t instant) {
    return "FROM_UNIXTIME(" + std::to_string((instant - epoch) / kSecond) + ") = '" +
           text_of(Kind::timestamp, {zone.to_wall_clock(instant), {}}) + "'";
  };
  return connection.number("SELECT " + join(sample_instants(), " AND ", agrees)) == 1;
}

// "+09:00", if the zone has always had that offset.
std::optional<std::string> constant_offset(const TimeZone& zone) {
  const int64_t offset = zone.to_wall_clock(0);
  const auto has_it = [&](int64_t at) { return zone.to_wall_clock(at) - at == offset; };
  if (!std::ranges::all_of(sample_instants(), has_it)) return {};
  return (offset < 0 ? "-" : "+") + text_of(Kind::time, {std::abs(offset), {}}).substr(0, 5);
}

bool knows_zone(Connection& connection, const std::string& name) {
  try {
    connection.use_zone(name);
    return true;
  } catch (const Error& error) {
    if (is_retryable(error.code())) throw;
    return false;
  }
}

// Many servers have no zone tables, but may have the zone under another name.
std::optional<std::string> name_at_server(Connection& connection, const TimeZone& zone) {
  const bool obeys = connection.server().full_featured;
  for (const auto& name : {std::optional(zone.name()), constant_offset(zone)}) {
    if (name && knows_zone(connection, *name) && (obeys || session_keeps(connection, zone)))
      return name;
  }
  if (knows_zone(connection, "SYSTEM") && session_keeps(connection, zone)) return "SYSTEM";
  return {};
}

}  // namespace

std::string zone_for(Connection& connection, const std::string& timezone, const std::string& sql) {
  const Server& server = connection.server();
  const TimeZone zone = TimeZone::find(timezone).value_or(TimeZone());
  const bool stays = timezone.empty() ? server.login_zone.empty() || !server.in_utc
                                      : zone.is_utc() && server.in_utc;
  if (stays || !may_depend_on_zone(connection, sql)) return "";
  if (timezone.empty()) return server.login_zone;
  const std::optional<std::string> name = name_at_server(connection, zone);
  connection.use_zone("");
  if (name) return *name;
  throw Error(ErrorCode::query_failed,
              "the task's SQL works with the clock or a TIMESTAMP, and the server cannot run it in "
              "source.timezone, " +
                  timezone,
              server.full_featured
                  ? "Load the server's time zone tables: mysql_tzinfo_to_sql /usr/share/zoneinfo | "
                    "mysql mysql"
                  : "SingleStore keeps its cluster's zone. Name that one, or leave the key out.");
}

}  // namespace rowlift::mysql
