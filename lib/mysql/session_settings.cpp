#include "mysql/session_settings.h"

#include <cstdlib>
#include <map>

#include "core/calendar.h"
#include "core/text.h"

namespace rowlift::mysql {
namespace {

using Variables = std::map<std::string, std::string>;

// The rest of the server's mode stays, since the user's SQL was written for it.
std::string pinned_mode(const std::string& mode, sql::Role role) {
  Names dropped = {"PAD_CHAR_TO_FULL_LENGTH",
                   "EMPTY_STRING_IS_NULL",
                   "HIGH_NOT_PRECEDENCE",
                   "TRADITIONAL",
                   "ORACLE",
                   "MAXDB",
                   "MYSQL323",
                   "MYSQL40"};
  Names kept = {"STRICT_ALL_TABLES", "NO_AUTO_VALUE_ON_ZERO"};
  if (role == sql::Role::source) dropped.insert(dropped.end(), {"NO_ZERO_DATE", "NO_ZERO_IN_DATE"});
  for (const std::string_view part : split(mode, ',')) {
    if (!contains(dropped, part) && !contains(kept, part)) kept.emplace_back(part);
  }
  return enclose(join(kept, ","), '\'');
}

Variables wanted_settings(const ConnectOptions& options) {
  const std::string lock_wait = std::to_string(std::max(1, options.lock_timeout_seconds));
  // One side of a load may be idle for as long as the other is slow.
  const std::string idle_wait = "28800";
  return {{"time_zone", "'+00:00'"},

          {"sql_big_selects", "1"},
          {"sql_safe_updates", "0"},
          {"sql_auto_is_null", "0"},
          {"sql_notes", "1"},

          {"group_concat_max_len", "1073741824"},
          {"autocommit", "1"},
          {"completion_type", "0"},
          {"foreign_key_checks", "1"},
          {"unique_checks", "1"},
          {"lock_wait_timeout", lock_wait},
          {"innodb_lock_wait_timeout", lock_wait},
          {"net_read_timeout", idle_wait},
          {"net_write_timeout", idle_wait},
          {"wait_timeout", idle_wait},
          {"max_execution_time", "0"},
          {"max_statement_time", "0"},
          {"idle_transaction_timeout", "0"},
          {"idle_readonly_transaction_timeout", "0"},
          {"idle_write_transaction_timeout", "0"}};
}

Variables read_variables(sql::Session& session, const Variables& settings, bool filters) {
  Names names = {"sql_mode", "version", "local_infile", "max_allowed_packet", "hostname",
                 "port",     "datadir", "log_bin",      "binlog_format",      "optimizer_switch"};
  for (const auto& setting : settings) names.push_back(setting.first);
  const std::string filter =
      " WHERE Variable_name IN (" +
      join(names, ", ", [](const auto& name) { return enclose(name, '\''); }) + ")";
  Variables variables;
  for (const TextRow& row : session.query("SHOW VARIABLES" + (filters ? filter : ""))) {
    variables[sql::cell(row, 0)] = sql::cell(row, 1);
  }
  return variables;
}

}  // namespace

Server pin_settings(sql::Session& session, const ConnectOptions& options, sql::Role role) {
  Server server{.full_featured = options.endpoint.scheme != "singlestore"};
  // This comes first, since the limit cuts the list of variables too.
  session.execute("SET NAMES utf8mb4, sql_select_limit = 18446744073709551615");
  Variables settings = wanted_settings(options);
  Variables found = read_variables(session, settings, server.full_featured);
  std::erase_if(settings, [&](const auto& setting) { return !found.contains(setting.first); });
  settings["sql_mode"] = pinned_mode(found["sql_mode"], role);
  // MySQL copies a condition into a UNION by printing it with backslashes and parsing it again.
  if (settings["sql_mode"].find("NO_BACKSLASH_ESCAPES") != std::string::npos &&
      found["optimizer_switch"].find("derived_condition_pushdown") != std::string::npos) {
    settings["optimizer_switch"] = "'derived_condition_pushdown=off'";
  }
  session.execute("SET " + join(settings, ", ", [](const auto& setting) {
                    return setting.first + " = " + setting.second;
                  }));

  const TextRow row = session.query("SELECT DATABASE(), CURRENT_USER(), UTC_TIMESTAMP()").at(0);
  server.database = sql::cell(row, 0);
  server.user = sql::cell(row, 1);
  server.clock = parse_timestamp(sql::cell(row, 2)).value_or(ParsedTime{timestamp_now()}).micros;
  server.mariadb = found["version"].find("MariaDB") != std::string::npos;
  server.timestamps_pass_2038 = server.mariadb && std::atoi(found["version"].c_str()) >= 11;
  server.accepts_load_data = server.full_featured && found["local_infile"] == "ON";
  server.stores_zero_dates = settings["sql_mode"].find("NO_ZERO_") == std::string::npos;
  server.logs_statements = found["log_bin"] == "ON" && found["binlog_format"] == "STATEMENT";
  server.largest_packet = parse_integer(found["max_allowed_packet"]).value_or(1 << 20);
  server.id = found["hostname"] + ":" + found["port"] + ":" + found["datadir"];
  if (server.full_featured && !found["version"].starts_with("5.")) {
    server.exact_collation = server.mariadb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin";
  }
  return server;
}

}  // namespace rowlift::mysql
