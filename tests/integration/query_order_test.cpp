// Of the rows that repeat a key, the last in the query's order wins.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

TEST_CASE("the last repeat wins in a large result with rows of many lengths", "[order]") {
  Sandbox box(EACH(engines()));
  box.create("id int, version int, pad text", "id int PRIMARY KEY, version int, pad text");
  // Each id has the versions 0 to 9, shuffled. Rows this uneven make MariaDB fill gaps in its
  // pages.
  box.source.generate(19990, "n % 1999, n * 7 % 10, REPEAT('x', n * 7919 % 3000)");
  const std::string query = "SELECT id, version, pad FROM items ORDER BY version";
  const std::string winners = "SELECT COUNT(*), MIN(version) FROM ";

  SECTION("inside the database") {
    CHECK_THAT(box.run(upsert().transform(query, "best").in_database()), Commits());
    CHECK(box.source.run(winners + "best") == "1999|9");
  }
  SECTION("under an expression") {
    CHECK_THAT(box.run(upsert().query(query).with("source.expressions", "{pad: 'lower(pad)'}")),
               Commits());
    CHECK(box.destination.run(winners + "items") == "1999|9");
  }
  SECTION("in parts") {
    CHECK_THAT(box.run(upsert().query(query).with("commit_every_rows", "8000")), Commits());
    CHECK(box.destination.run(winners + "items") == "1999|9");
  }
}

TEST_CASE("a MySQL query keeps its order however that is written", "[order][transform]") {
  Sandbox box(EACH(engines(Family::mysql)));
  box.source.create("id int, credit_limit int, line int");
  box.source.insert("(1, 20, 2), (1, 30, 1), (1, 10, 3)");

  for (const std::string query : {
           "SELECT id, credit_limit FROM items ORDER BY credit_limit",
           "SELECT id, credit_limit AS share FROM items WHERE 'limit' <> 'fetch' ORDER\nBY 2",
           "SELECT id, credit_limit FROM items /* limit */ WHERE id = (SELECT id FROM items LIMIT "
           "1) ORDER BY 2",
           "SELECT id, credit_limit FROM items ORDER BY 2 LOCK IN SHARE MODE",
           "SELECT id, credit_limit FROM items ORDER BY id ASC, 2 -- last\n LIMIT 9",
           "SELECT id, credit_limit FROM items ORDER BY line DESC",
           "SELECT i.id, i.credit_limit FROM items i JOIN items j USING (line) ORDER BY id, "
           "-j.line",
           "SELECT DISTINCT id, credit_limit c FROM items ORDER BY GREATEST(c, 0)",
           "SELECT id, SUM(credit_limit) AS total FROM items GROUP BY id, line ORDER BY "
           "SUM(credit_limit) / COUNT(*)",
           "SELECT id, MAX(credit_limit) AS credit_limit FROM items GROUP BY id, line ORDER BY "
           "SUM(credit_limit)",
           "WITH t AS (SELECT * FROM items) SELECT id, credit_limit FROM t ORDER BY line DESC",
           "SELECT id, credit_limit FROM items UNION ALL SELECT 1, 15 ORDER BY -credit_limit DESC",
           "(SELECT id, credit_limit FROM items ORDER BY line DESC)",
       }) {
    CAPTURE(query);
    const Outcome outcome = box.run(upsert().transform(query, "best").in_database());
    REQUIRE_THAT(outcome, Commits());
    CHECK(outcome["write_path"] == "in_database");
    CHECK(box.source.run("SELECT * FROM best") == "1|30");
    box.source.run("DROP TABLE best");
  }
}

}  // namespace
}  // namespace rowlift::test
