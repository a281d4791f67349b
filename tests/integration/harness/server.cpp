#include "harness/server.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <stdexcept>

#include "harness/text.h"

namespace rowlift::test {
namespace {

bool without_mysql() { return std::getenv("ROWLIFT_TEST_WITHOUT_MYSQL") != nullptr; }

const Server& mysql_infile() { return server_named("mysql_infile"); }

// Routes repeat when MariaDB stands in for MySQL.
std::vector<Route> distinct(const std::vector<Route>& routes) {
  std::vector<Route> kept;
  for (const Route& route : routes) {
    const auto same = [&](const Route& other) {
      return other.from.port == route.from.port && other.to.port == route.to.port;
    };
    if (std::none_of(kept.begin(), kept.end(), same)) kept.push_back(route);
  }
  return kept;
}

}  // namespace

std::string setting(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value != nullptr) return value;
  throw std::runtime_error(name + " is not set; use scripts/test, or see scripts/servers");
}

const Server& server_named(const std::string& name) {
  if ((name == "mysql" || name == "mysql_infile") && without_mysql())
    return server_named("mariadb");
  static std::map<std::string, Server> servers;
  if (!servers.contains(name)) {
    std::string variable = "ROWLIFT_TEST_" + name;
    for (char& letter : variable) letter = static_cast<char>(std::toupper(letter));
    // scheme://user:password@127.0.0.1:port
    const Strings parts =
        split(replace_all(replace_all(setting(variable), "://", ":"), "@127.0.0.1", ""), ":");
    // Every release of PostgreSQL goes by one name, and the port tells them apart.
    servers[name] = {name == "postgres_18" ? "postgres" : name, parts.at(0), parts.at(1),
                     parts.at(2), parts.at(3)};
  }
  return servers[name];
}

const Server& postgres() { return server_named("postgres"); }
const Server& mariadb() { return server_named("mariadb"); }
const Server& mysql() { return server_named("mysql"); }
const Server& clickhouse() { return server_named("clickhouse"); }

bool runs_long_form() { return std::getenv("ROWLIFT_TEST_LONG") != nullptr; }

std::vector<Server> engines() {
  std::vector<Server> servers = engines(Family::mysql);
  servers.insert(servers.begin(), postgres());
  return servers;
}

std::vector<Server> engines(Family family) {
  if (family == Family::postgres) return {postgres()};
  if (without_mysql()) return {mariadb()};
  return {mariadb(), mysql()};
}

std::string tls_file(const std::string& name) { return setting("ROWLIFT_TEST_TLS") + "/" + name; }

std::vector<Route> routes() {
  return distinct({{postgres(), postgres()},
                   {mysql(), postgres()},
                   {postgres(), mariadb()},
                   {mariadb(), mysql()},
                   {postgres(), mysql_infile()}});
}

std::vector<Route> routes_into(Family to) {
  std::vector<Route> chosen = routes();
  std::erase_if(chosen, [&](const Route& route) { return route.to.family() != to; });
  return chosen;
}

std::vector<Route> routes(Family from, Family to) {
  if (to == Family::postgres) {
    if (from == Family::postgres) return {{postgres(), postgres()}};
    return distinct({{mariadb(), postgres()}, {mysql(), postgres()}});
  }
  if (from == Family::postgres) {
    return distinct({{postgres(), mariadb()}, {postgres(), mysql()}, {postgres(), mysql_infile()}});
  }
  return distinct({{mariadb(), mariadb()}, {mysql(), mysql()}, {mysql(), mysql_infile()}});
}

}  // namespace rowlift::test
