// Doubles inside JSON, which MySQL 8's parser may miss by their last digit.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

TEST_CASE("doubles inside JSON arrive exactly in MySQL", "[types][json][mysql_8]") {
  Sandbox box(
      Route{GENERATE(postgres(), mysql()), GENERATE(mysql(), server_named("mysql_infile"))});
  box.create("id int, x double precision, doc json");
  box.source.generate(1000, "n, sin(n) * power(10, n % 20 * 10 - 95), NULL");
  box.source.run("UPDATE items SET x = 94.95886283158103 WHERE id = 1; UPDATE items SET doc = " +
                 box.source.pick("json_build_object", "json_object") +
                 R"(('x', x, 's', 'a\" 94.95886283158103'))");

  const Outcome outcome = box.run(append());
  CHECK_THAT(outcome, Commits());
  CHECK(outcome["warnings"] == "[]");
  CHECK(box.destination.count("json_extract(doc, '$.x') = cast(x AS json)") == 1000);
  CHECK(box.destination.count(R"(json_extract(doc, '$.s') = 'a\" 94.95886283158103')") == 1000);
  CHECK_THAT(box.verify(append()), Exits(0));
}

TEST_CASE("a double that MySQL 8 cannot be given is reported as rounded",
          "[types][json][mysql_8]") {
  Sandbox box(Route{GENERATE(postgres(), mysql()), mysql()});
  box.create("id int, doc json");
  box.source.insert("(1, " + box.source.pick("json_build_array", "json_array") +
                    "(60.398991797624724e0))");

  const Outcome outcome = box.run(append());
  CHECK_THAT(outcome, Commits());
  const long changed =
      box.destination.count("json_extract(doc, '$[0]') <> cast(60.398991797624724e0 AS json)");
  CHECK(outcome.warnings_about("doc") == changed);
  CHECK_THAT(box.verify(append()), Exits(0));
}

}  // namespace
}  // namespace rowlift::test
