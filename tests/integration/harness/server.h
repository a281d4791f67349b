#pragma once

#include <string>
#include <vector>

namespace rowlift::test {

enum class Family { postgres, mysql };

// One of the servers that scripts/test or scripts/servers started, reached as its superuser.
struct Server {
  std::string name;  // postgres, mariadb, mysql, mysql_infile or clickhouse
  std::string scheme;
  std::string user;
  std::string password;
  std::string port;

  bool is_postgres() const { return name == "postgres"; }
  bool is_mariadb() const { return name == "mariadb"; }
  Family family() const { return is_postgres() ? Family::postgres : Family::mysql; }
  // MySQL ships with it switched off.
  bool allows_load_data() const { return is_mariadb() || name == "mysql_infile"; }
};

// These throw when the server was not started. Under ROWLIFT_TEST_WITHOUT_MYSQL, which
// scripts/test announces, MariaDB stands in for both MySQL servers. A case in which it cannot is
// tagged [mysql_8], and left out.
const Server& postgres();
const Server& mariadb();
const Server& mysql();
const Server& clickhouse();
const Server& server_named(const std::string& name);

// A variable that the scripts set. Throws if they have not.
std::string setting(const std::string& name);

// Whether scripts/faults asks for every combination, where the suite otherwise takes some.
bool runs_long_form();

// One server of each engine.
std::vector<Server> engines();
std::vector<Server> engines(Family family);

// A file of the servers' certificates, such as "ca.pem".
std::string tls_file(const std::string& name);

struct Route {
  Server from;
  Server to;
};

// The fewest routes that take in all four directions, every source and every write path.
std::vector<Route> routes();
std::vector<Route> routes_into(Family to);
// Every source and every write path of one direction.
std::vector<Route> routes(Family from, Family to);

}  // namespace rowlift::test
