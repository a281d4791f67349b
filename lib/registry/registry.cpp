#include "registry/registry.h"

#include <array>

#include "mysql/address.h"
#include "mysql/destination.h"
#include "mysql/source.h"
#include "postgres/destination.h"
#include "postgres/source.h"
#include "postgres/uri.h"

namespace rowlift {
namespace {

constexpr Engine postgres_family(std::string_view scheme, bool is_postgres) {
  return {scheme,
          is_postgres,
          is_postgres,
          postgres::check_uri,
          postgres::connect_source,
          postgres::connect_destination};
}

constexpr Engine mysql_family(std::string_view scheme) {
  return {
      scheme, false, false, mysql::check_uri, mysql::connect_source, mysql::connect_destination};
}

constexpr std::array kEngines = {
    postgres_family("postgres", true),
    postgres_family("postgresql", true),
    postgres_family("cockroachdb", false),
    mysql_family("mysql"),
    mysql_family("mariadb"),
    mysql_family("singlestore"),
};

}  // namespace

std::span<const Engine> engines() { return kEngines; }

const Engine& engine_for(std::string_view scheme) {
  for (const Engine& engine : kEngines) {
    if (engine.scheme == scheme) return engine;
  }
  throw Error(ErrorCode::unsupported_engine, "no engine has the scheme " + std::string(scheme),
              "Use a PostgreSQL or MySQL URI.");
}

}  // namespace rowlift
