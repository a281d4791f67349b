#include "connectors/mysql/address.h"

#include <catch2/catch.hpp>

namespace rowlift::mysql {
namespace {

TEST_CASE("a MySQL URI comes apart") {
  const Address address = Address::parse("mysql://etl%40corp@[::1]:3307/my%20shop?ssl-ca=ca.pem");
  CHECK(address.user == "etl@corp");
  CHECK(address.host == "::1");
  CHECK(address.port == 3307);
  CHECK(address.database == "my shop");
  CHECK(address.tls == TlsMode::verify_ca);
  CHECK(Address::parse("mariadb://db_1").host == "db_1");
  CHECK(Address::parse("mysql://u@/shop?socket=%2Frun%2Fs&ssl-mode=disabled").socket == "/run/s");
}

TEST_CASE("a bad MySQL URI is explained without being quoted") {
  const std::string uri =
      GENERATE("mysql://h:secret/db", "mysql://h/db?secret=1", "mysql://h/db?ssl-mode=secret",
               "mysql://h/secret%2", "mysql://[secret/db", "mysql://secret/db?ssl-mode=VERIFY_CA");
  CHECK_THAT(check_uri({"mysql", uri}).value(), !Catch::Contains("secret"));
}

}  // namespace
}  // namespace rowlift::mysql
