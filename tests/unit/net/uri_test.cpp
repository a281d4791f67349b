#include "net/uri.h"

#include <catch2/catch.hpp>

#include "core/error.h"

namespace rowlift {
namespace {

TEST_CASE("a URI comes apart, escaped or as it was typed") {
  const Uri uri =
      Uri::parse(GENERATE("HTTPS://jos%C3%A9@[::1]:8443/a%20b/%5b1%5d/?ca=c%2B%20%23.pem&&flag",
                          "https://josé@[::1]:8443/a b/[1]/?ca=c+ #.pem&flag"),
                 "");
  CHECK(uri.user == "josé");
  CHECK(uri.host == "::1");
  CHECK(uri.port == 8443U);
  CHECK(uri.path == "a b/[1]/");
  CHECK(uri.parameters == decltype(uri.parameters){{"ca", "c+ #.pem"}, {"flag", ""}});
  CHECK(uri.origin == "https://[::1]:8443");
  CHECK(uri.base_path == "/a%20b/%5b1%5d");
}

TEST_CASE("a URI may lack every part but its scheme") {
  const Uri uri = Uri::parse(GENERATE("mysql://", "mysql:///", "mysql://?"), "");
  CHECK_FALSE((uri.user || uri.port));
  CHECK((uri.host + uri.path + uri.base_path).empty());
  CHECK(uri.parameters.empty());
}

TEST_CASE("a bad URI is refused without being quoted") {
  const std::string text =
      GENERATE("http://h:secret", "http://secret:0", "http://secret:65536",
               "http://secret:", "http://[secret", "http://h/secret%2", "http://h/secret%00");
  CHECK_THAT(complaint_of([&] { Uri::parse(text, ""); }).value(), !Catch::Contains("secret"));
}

}  // namespace
}  // namespace rowlift
