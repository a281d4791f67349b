#include <catch2/catch.hpp>

#include "task_folder.h"

namespace rowlift {
namespace {

constexpr const char* kAwkward = "p@:/#%1?a=b&c";

TEST_CASE_METHOD(TaskFolder, "the password leaves the URI") {
  variables = {{"PW", kAwkward},
               {"PORT", "5433"},
               {"SERVER", "postgres://u@db/x"},
               {"LOGIN", "u:a%40b"},
               {"WHOLE", "postgres://u:a%40b@db/x\r\n"}};
  struct Case {
    std::string written;
    std::string uri;
    std::optional<std::string> password;
  };
  const std::vector<Case> cases = {
      {"postgres://u:p%40%3a%2F%23%251@db_1/x", "postgres://u@db_1/x", "p@:/#%1"},
      {"postgres://u:p@s:s#@db/x", "postgres://u@db/x", "p@s:s#"},
      {"postgres://u:a?b=c@db/x", "postgres://u@db/x", "a?b=c"},
      {"postgres://u:${PW}@db:${PORT}/x", "postgres://u@db:5433/x", kAwkward},
      {"postgres://u:%41${PW}@db/x", "postgres://u@db/x", std::string("A") + kAwkward},
      {"${SERVER}?password=${PW}&sslmode=require", "postgres://u@db/x?sslmode=require", kAwkward},
      {"postgres://${LOGIN}@db/x", "postgres://u@db/x", "a@b"},
      {"${WHOLE}", "postgres://u@db/x", "a@b"},
      {"Postgres://me@corp:pw@[::1]:5432,b:1/x", "postgres://me%40corp@[::1]:5432,b:1/x", "pw"},
      {"postgres://db:${PORT}/x?user=me@corp", "postgres://db:5433/x?user=me@corp", {}},
      {"postgres://u:@db/x", "postgres://u@db/x", {}},
      {"postgres:///x?host=/run/postgresql", "postgres:///x?host=/run/postgresql", {}},
  };
  for (const Case& each : cases) {
    CAPTURE(each.written);
    const Endpoint source =
        spec(task("load_mode: append", "table: t", each.written)).source.endpoint;
    CHECK(source.uri == each.uri);
    CHECK(source.password == each.password);
  }
}

TEST_CASE_METHOD(TaskFolder, "a password beside the URI is literal, and wins") {
  const auto password = [&](const std::string& line) {
    const std::string yaml = task("load_mode: append", "table: t\n  " + line, "mysql://u:old@db/x");
    return spec(yaml).source.endpoint.password;
  };
  write("secret", " a%40b \r\n  \r\n");
  CHECK(password("password: ' a%40b '") == " a%40b ");
  CHECK(password("password: 007") == "007");
  CHECK(password("password_file: secret") == " a%40b ");
}

TEST_CASE_METHOD(TaskFolder, "no problem quotes a password") {
  variables["PW"] = "zq9zq9";
  const auto with_uri = [](const std::string& uri) {
    return task("load_mode: append", "table: t", uri);
  };
  const auto with_line = [](const std::string& line) {
    return task("load_mode: append", "table: t\n  " + line);
  };
  for (const std::string& yaml : {
           with_uri("postgres://u:zq9/zq9@db/x"),
           with_uri("postgres://u:12/zq9?zq9=zq9@db/x"),
           with_uri("postgres://u:zq9@zq9?zq9=zq9@db/x"),
           with_uri("postgres://u:zq9%zq9@db/x"),
           with_uri("postgres://u:zq9%00@db/x"),
           with_uri("postgres://u:zq9/x"),
           with_uri("postgres://db/x?password=zq9&zq9"),
           with_uri("postgres://u:a${zq9}b@db/x"),
           with_uri("oracle://u:zq9@db/x"),
           with_uri("host=db password=zq9"),
           with_line("password: *zq9"),
           with_line("password: &zq9"),
           with_line("password: !zq9"),
           with_line("password: [zq9]"),
           with_line("password: \"a\\zq9\""),
           with_line("password: zq9: zq9"),
           with_line("password: a${zq9}"),
           with_line("password:zq9"),
           with_line("password:zq9: 1"),
           with_line("password_file: zq9"),
           with_line("timezone: ${PW}"),
           task("load_mode: postgres://u:zq9@db/x"),
           std::string("source: {password: a,zq9}"),
           std::string("source: postgres://u:zq9@db/x"),
       }) {
    CAPTURE(yaml);
    const std::string lines = problems(yaml);
    CHECK_FALSE(lines.empty());
    CHECK_THAT(lines, !Catch::Contains("zq") && !Catch::Contains(": z"));
  }
}

}  // namespace
}  // namespace rowlift
