// verify on a source that goes on changing, and verify --repair.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

Outcome repair(Sandbox& box, const Task& task) {
  return box.rowlift({"verify", "--repair", box.file(task)});
}

std::string mended(const Outcome& outcome) {
  return "exit " + std::to_string(outcome.exit_status) + ": " +
         list_counters([&](const std::string& name) {
           return std::atol(outcome["repair/rows_" + name].c_str());
         });
}

TEST_CASE("rows past the watermark are pending, and no difference", "[verify]") {
  Sandbox box(EACH(engines()));
  const Task task = GENERATE(upsert().with("delete_missing", "true"), incremental(), history())
                        .with("incremental_column", "stamp");
  const std::string type = GENERATE("int", "varchar(5)");
  CAPTURE(task.yaml(), type);
  const bool has_key = contains(task.yaml(), "primary_key");
  box.create("id int PRIMARY KEY, name text, stamp " + type,
             std::string(has_key ? "id int PRIMARY KEY" : "id int") + ", name text, stamp " + type);
  box.source.insert("(1, 'a', '1'), (2, 'b', '2')");
  CHECK(box.verify(task)["rows_missing"] == "2");
  REQUIRE_THAT(box.run(task), Commits());

  box.source.run("UPDATE items SET name = 'new', stamp = '3' WHERE id = 1");
  box.source.insert("(3, 'c', '4')");
  const Outcome live = box.verify(task);
  CHECK_THAT(live, Exits(0, {"0 missing, 0 differing, 0 extra; 2 pending"}));
  CHECK(live["rows_pending"] == "2");

  box.destination.run("DELETE FROM items WHERE id = 2");
  CHECK_THAT(box.verify(task), Exits(4, {"1 missing"}));
  if (!has_key && !contains(task.yaml(), "historical")) {
    // The stored state of the pending row could be the missing row, altered.
    CHECK(repair(box, task)["error/code"] == "would_double_rows");
    REQUIRE_THAT(box.run(task), Commits());
    CHECK(mended(repair(box, task)) == "exit 0: inserted 1");
    CHECK(box.destination.rows("id, name") == "1|a; 1|new; 2|b; 3|c");
    return;
  }
  CHECK(mended(repair(box, task)) == "exit 0: inserted 1");
  CHECK(box.destination.rows("id, name") == "1|a; 2|b");

  // The repair has left the watermark, and the next run doubles nothing.
  const Outcome next = box.run(task);
  CHECK_THAT(next, Commits());
  CHECK(next["watermark/before"] == "2");
  CHECK(box.destination.count("id > 1") == 2);
  CHECK_THAT(box.verify(task), Exits(0));
}

TEST_CASE("a repair does what the task's mode allows", "[verify][repair]") {
  Sandbox box(EACH(routes()));
  const auto [task, counters, rows] = GENERATE(table<Task, std::string, std::string>(
      {{full_refresh(), "exit 0: inserted 1, updated 1, deleted 1", "1|a; 2|b; 3|c"},
       {upsert(), "exit 0: inserted 1, updated 1", "1|a; 2|b; 3|c; 9|own"},
       {upsert().with("delete_missing", "true"), "exit 0: inserted 1, updated 1, deleted 1",
        "1|a; 2|b; 3|c"},
       {history(), "exit 0: inserted 2, expired 1", "1|a; 2|b; 2|own; 3|c; 9|own"},
       {append(), "exit 4: inserted 1", "1|a; 2|own; 3|c; 9|own"}}));
  CAPTURE(task.yaml());
  box.create(
      "id int PRIMARY KEY, name text",
      id_column(contains(task.yaml(), "historical") ? "historical_upsert" : "") + ", name text");
  box.source.insert("(1, 'a'), (2, 'b'), (3, 'c')");
  REQUIRE_THAT(box.run(task), Commits());
  CHECK(repair(box, task)["repair"] == "(absent)");

  box.destination.run(
      "UPDATE items SET name = 'own' WHERE id > 1; UPDATE items SET id = 9 WHERE id = 3");
  CHECK(mended(repair(box, task)) == counters);
  CHECK(box.destination.rows("id, name") == rows);
}

TEST_CASE("a repair that a guard or a bad row stops changes nothing", "[verify][repair]") {
  Sandbox box(EACH(engines()));
  box.create("id int PRIMARY KEY, name text", "id int PRIMARY KEY, name varchar(3)");
  box.source.insert("(1, 'a')");
  box.destination.insert("(1, 'old'), (2, 'b'), (3, 'c')");
  const auto error_of = [&](const Task& task) {
    const Outcome outcome = repair(box, task);
    CHECK(outcome.exit_status == 1);
    CHECK(box.destination.rows() == "1|old; 2|b; 3|c");
    return outcome["error/code"];
  };

  CHECK(error_of(upsert().with("delete_missing", "true")) == "too_many_deleted_rows");
  CHECK(error_of(full_refresh().with("min_rows", "2")) == "too_few_rows");
  box.source.insert("(4, 'too long')");
  CHECK(error_of(full_refresh()) == "row_error");
  CHECK(mended(repair(box, upsert().skipping())) == "exit 4: updated 1, failed 1");
}

TEST_CASE("a repair with no key inserts only what it knows to be missing", "[verify][repair]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name text");
  box.source.insert("(1, 'a'), (1, 'a'), (2, 'b')");
  box.destination.insert("(1, 'a'), (2, 'altered')");
  CHECK(repair(box, append())["error/code"] == "would_double_rows");

  box.destination.run("DELETE FROM items WHERE id = 2");
  CHECK(repair(box, incremental())["error/code"] == "would_double_rows");
  CHECK(mended(repair(box, append())) == "exit 0: inserted 2");
  CHECK(box.destination.rows() == "1|a; 1|a; 2|b");
}

TEST_CASE("the source's key alone does not show that an extra row is another row",
          "[verify][repair]") {
  Sandbox box(postgres());
  box.create("id text PRIMARY KEY, name text", "id text, name text");
  box.source.insert("('Ann', 'a'), ('Bob', 'b')");
  box.destination.insert("('ann', 'a'), ('Bob', 'older'), ('Bob', 'b')");
  CHECK(repair(box, append())["error/code"] == "would_double_rows");

  box.destination.run("DELETE FROM items WHERE id = 'ann'");
  CHECK(mended(repair(box, append())) == "exit 0: inserted 1");
}

TEST_CASE("verify says which side it may not read", "[verify]") {
  Sandbox box(EACH(engines()));
  box.create("id int");
  const User loader = box.destination.create_user();
  box.destination.grant("INSERT, DELETE", "items", loader);

  CHECK_THAT(box.verify(full_refresh().with("destination.uri", box.destination.uri(loader))),
             Exits(1, {"Grant SELECT on it to the user in destination.uri"}));
}

TEST_CASE("linked tables are repaired together", "[verify][repair]") {
  Sandbox box(EACH(engines()));
  box.create("id int PRIMARY KEY");
  for (Database* side : {&box.source, &box.destination})
    side->run(
        "CREATE TABLE children (id int PRIMARY KEY, parent int, FOREIGN KEY (parent) REFERENCES "
        "items (id))");
  box.source.run("INSERT INTO items VALUES (1), (2); INSERT INTO children VALUES (1, 1), (2, 2)");
  box.destination.run(
      "INSERT INTO items VALUES (1), (3); INSERT INTO children VALUES (1, 1), (2, 3)");

  CHECK_THAT(repair(box, full_refresh()
                             .with("source.table", "*")
                             .with("destination.table", box.destination.schema() + ".{table}")),
             Exits(0, {"children: matches after a repair (1 updated)"}));
  CHECK(box.destination.run("SELECT * FROM children ORDER BY 1") == "1|1; 2|2");
  CHECK(box.destination.rows() == "1; 2");
}

}  // namespace
}  // namespace rowlift::test
