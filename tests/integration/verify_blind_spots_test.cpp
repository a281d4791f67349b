// Wrong copies that a plain comparison of the two sides would pass, and huge values.

#include "harness/global_setting.h"
#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

TEST_CASE("verify takes a repeat of a source row for a difference", "[verify]") {
  Sandbox box(EACH(engines()));
  const std::string key = GENERATE("", " PRIMARY KEY");
  box.create("id int" + key + ", name text", "id int, name text");
  box.source.insert("(1, 'a'), (2, 'b')");
  // An older state of a row, and a row that has left the source, are what these modes keep.
  box.destination.insert("(1, 'a'), (1, 'older'), (2, 'b'), (3, 'gone')");
  for (const Task& task : {incremental(), append()}) CHECK_THAT(box.verify(task), Exits(0));

  box.destination.insert("(2, 'b'), (2, 'b')");
  for (const Task& task : {incremental(), append()}) {
    const Outcome outcome = box.verify(task);
    CHECK_THAT(outcome, Exits(4, {"2 repeat a source row"}));
    CHECK(outcome["rows_extra"] == "4");
    CHECK(outcome["rows_repeated"] == "2");
    CHECK(outcome["samples/repeated/0/key/id"] == "2");
  }
}

TEST_CASE("verify finds a second current version of a key", "[verify]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name text");
  box.source.insert("(1, 'a')");
  REQUIRE_THAT(box.run(history()), Commits());
  box.destination.run("INSERT INTO items SELECT * FROM items");

  CHECK_THAT(box.verify(history()), Exits(4, {"1 repeat a source row"}));
}

TEST_CASE("verify names the columns that it does not compare", "[verify]") {
  Sandbox box(EACH(engines()));
  box.create("id int, secret text, name text, note text", "id int, name text, note text");
  box.source.insert("(1, 's', 'a', 'x')");
  const Task versions = history().with("on_schema_drift", "ignore");
  REQUIRE_THAT(box.run(versions), Commits());

  const Outcome outcome = box.verify(full_refresh().with("on_schema_drift", "ignore"));
  CHECK_THAT(outcome, Exits(0) && WarnsOnce("secret"));
  CHECK(outcome["columns_not_compared"] == R"(["secret"])");
  CHECK(box.verify(versions)["columns_not_compared"] == R"(["secret","note"])");
}

TEST_CASE("verify expects the winner of a key under any kind of number", "[verify]") {
  Sandbox box(mariadb());
  for (const std::string type : {"bigint unsigned", "decimal(9,2)", "double"}) {
    CAPTURE(type);
    box.create("id int, stamp " + type, "id int PRIMARY KEY, stamp " + type);
    box.source.insert("(1, 10), (1, 9)");
    const Task task = upsert().with("incremental_column", "stamp");
    box.destination.insert("(1, 10)");
    CHECK_THAT(box.verify(task), Exits(0));
    box.destination.replace("(1, 9)");
    CHECK_THAT(box.verify(task), Exits(4));
  }
}

TEST_CASE("verify of a 200 MB value stays under 100 MB plus four rows", "[verify][memory]") {
  Sandbox box(EACH(runs_long_form() ? routes() : std::vector<Route>{{postgres(), postgres()}}));
  const GlobalSetting of_source(box.source, "max_allowed_packet", "1073741824");
  const GlobalSetting of_destination(box.destination, "max_allowed_packet", "1073741824");
  box.source.reconnect();
  box.destination.reconnect();
  box.create("body $longtext");
  for (Database* side : {&box.source, &box.destination})
    side->insert("(repeat(repeat('0123456789', 1000), 20000))");

  const Outcome outcome = box.verify(full_refresh());
  CHECK_THAT(outcome, Exits(0));
  CHECK(outcome.peak_memory_mb < 100 + 4 * 200);
}

}  // namespace
}  // namespace rowlift::test
