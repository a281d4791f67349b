#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

// The exit status, and the rows that are missing, extra and differing.
std::string findings(const Outcome& outcome) {
  return "exit " + std::to_string(outcome.exit_status) + ": " + outcome["rows_missing"] + " " +
         outcome["rows_extra"] + " " + outcome["rows_differing"] +
         (outcome.exit_status == 1 ? outcome.err : "");
}

TEST_CASE("verify names the rows and the columns that differ", "[verify]") {
  Sandbox box(EACH(routes()));
  box.create("id int PRIMARY KEY, name varchar(9), price decimal(8,2)");
  box.source.insert(
      "(1, 'a', 1), (2, 'b', 2), (3, 'c', 3), (4, NULL, 4), (5, 'e', 5), (6, 'f', 6)");
  REQUIRE_THAT(box.run(full_refresh()), Commits());
  CHECK(findings(box.verify(full_refresh())) == "exit 0: 0 0 0");

  // MySQL's collations would overlook the first two.
  box.destination.run(
      "UPDATE items SET name = 'A' WHERE id = 1; UPDATE items SET name = 'b ' WHERE id = 2;"
      "UPDATE items SET name = '' WHERE id = 4; UPDATE items SET price = 5.01 WHERE id = 5;"
      "UPDATE items SET id = 9 WHERE id = 3");
  const Outcome outcome = box.verify(full_refresh());
  CHECK(findings(outcome) == "exit 4: 1 1 4");
  CHECK(outcome["status"] == "different");
  CHECK(outcome["differing_columns"] == R"({"name":3,"price":1})");
  CHECK(outcome["samples/missing"] == R"([{"key":{"id":"3"}}])");
  CHECK(outcome["samples/extra"] == R"([{"key":{"id":"9"}}])");
  CHECK(contains(outcome["samples/differing"], R"({"columns":["price"],"key":{"id":"5"}})"));
}

TEST_CASE("verify allows extra rows only where the task never deletes", "[verify]") {
  Sandbox box(GENERATE(postgres(), mysql()));
  const auto [task, status] =
      GENERATE(table<Task, std::string>({{full_refresh(), "4"},
                                         {append(), "0"},
                                         {upsert(), "0"},
                                         {upsert().with("delete_missing", "true"), "4"},
                                         {incremental(), "0"},
                                         {history(), "0"},
                                         {history().with("expire_missing", "true"), "4"}}));
  CAPTURE(task.yaml());
  const std::string mode = contains(task.yaml(), "historical") ? "historical_upsert" : "upsert";
  box.create("id int PRIMARY KEY, name text", id_column(mode) + ", name text");
  box.source.insert("(1, 'a'), (2, 'b')");
  CHECK(findings(box.verify(task)) == "exit 4: 2 0 0");
  REQUIRE_THAT(box.run(task), Commits());
  box.source.run("DELETE FROM items WHERE id = 1");
  CHECK(findings(box.verify(task)) == "exit " + status + ": 0 1 0");
}

TEST_CASE("verify compares a history's current versions, by their tracked columns", "[verify]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name text, note text");
  box.source.insert("(1, 'a', 'x')");
  REQUIRE_THAT(box.run(history()), Commits());
  box.source.replace("(1, 'b', 'x')");
  CHECK(findings(box.verify(history())) == "exit 4: 0 0 1");
  REQUIRE_THAT(box.run(history()), Commits());
  box.source.replace("(1, 'b', 'y')");
  CHECK(findings(box.verify(history())) == "exit 0: 0 0 0");
  box.source.replace("(1, 'a', 'x')");
  CHECK(findings(box.verify(history())) == "exit 4: 0 0 1");
}

TEST_CASE("verify counts equal rows where there is no key", "[verify]") {
  Sandbox box(EACH(engines()));
  box.create("a text, b text");
  box.source.insert("('ab', 'c'), ('x', NULL), ('x', NULL), ('y', 'y')");
  box.destination.insert("('a', 'bc'), ('x', NULL), ('y', 'y'), ('y', 'y'), ('y', 'y')");
  const Outcome outcome = box.verify(full_refresh());
  CHECK(findings(outcome) == "exit 4: 2 3 0");
  CHECK(contains(outcome["samples/missing"], R"({"a":"x","b":null})"));
}

TEST_CASE("verify expects the winner of rows that repeat a key", "[verify]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name text, stamp int", "id int PRIMARY KEY, name text, stamp int");
  box.source.insert("(1, 'new', 9), (1, 'old', 2)");
  const Task task = upsert().with("incremental_column", "stamp");
  REQUIRE_THAT(box.run(task), Commits());
  CHECK(findings(box.verify(task)) == "exit 0: 0 0 0");
  box.destination.replace("(1, 'old', 2)");
  CHECK(findings(box.verify(task)) == "exit 4: 0 0 1");
}

TEST_CASE("verify does not take a value that cannot load for NULL", "[verify]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name text", "id int PRIMARY KEY, name varchar(3)");
  box.source.insert("(1, 'too long')");
  box.destination.insert("(1, NULL)");
  CHECK(findings(box.verify(upsert())) == "exit 4: 0 0 1");
}

TEST_CASE("verify sees only the task's slice of the destination", "[verify]") {
  Sandbox box(EACH(engines()));
  box.create("id int", "id int, tenant text");
  box.source.insert("(1)");
  box.destination.insert("(1, 'a'), (2, 'b')");
  CHECK(findings(box.verify(full_refresh()
                                .with("source.expressions", R"({tenant: "'a'"})")
                                .with("destination.where", "tenant = 'a'"))) == "exit 0: 0 0 0");
}

TEST_CASE("verify reports why it could not compare", "[verify]") {
  Sandbox box(postgres());
  box.source.create("id int");
  const Outcome outcome = box.verify(full_refresh());
  CHECK(outcome.exit_status == 1);
  CHECK(outcome["status"] == "failed");
  CHECK(outcome["error/code"] == "table_not_found");
}

TEST_CASE("verify finds one row among more than its memory holds", "[verify][memory]") {
  Sandbox box(postgres());
  box.create("id int", "id int");
  box.destination.generate(1'200'000, "n");
  const Outcome outcome =
      box.verify(full_refresh().query("SELECT generate_series(0, 1200000) AS id"));
  CHECK(findings(outcome) == "exit 4: 1 0 0");
  CHECK(outcome["samples/missing/0/key/id"] == "0");
  CHECK(outcome.peak_memory_mb < 75);
}

}  // namespace
}  // namespace rowlift::test
