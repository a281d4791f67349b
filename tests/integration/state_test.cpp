#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

// Leaves the watermark at 2.
void load_once(Sandbox& box) {
  box.create("id int, version int");
  box.source.insert("(1, 1), (2, 2)");
  REQUIRE_THAT(box.run(incremental()), Commits("read 2, inserted 2"));
}

TEST_CASE("state shows, sets and resets the watermark", "[state]") {
  Sandbox box(EACH(routes()));
  load_once(box);
  CHECK(box.destination.tables() == "_rowlift_state; items");

  const Outcome shown = box.state("show", incremental());
  CHECK_THAT(shown, Exits(0));
  CHECK(shown["task"] == "task");
  CHECK(shown["watermark"] == "2");
  CHECK(contains(shown["destination"], "items"));
  CHECK(contains(shown["source"], box.source.name()));
  CHECK_THAT(shown["updated_at"], Catch::StartsWith("20"));
  CHECK_FALSE(contains(shown.printed(), box.source.server().password));

  CHECK_THAT(box.rowlift({"state", "set", box.file(incremental()), "1"}), Exits(0));
  CHECK_THAT(box.run(incremental()), Commits("read 1, unchanged 1"));

  CHECK(box.rowlift({"state", "set", box.file(incremental()), "1 OR 1 = 1"}).exit_status > 0);
  CHECK(box.state("show", incremental())["watermark"] == "2");

  CHECK_THAT(box.state("reset", incremental()), Exits(0));
  CHECK(box.state("show", incremental())["watermark"] == "null");
  box.destination.run("DELETE FROM items");
  CHECK_THAT(box.run(incremental()), Commits("read 2, inserted 2"));
}

TEST_CASE("state set gives a first run its starting point", "[state]") {
  Sandbox box(EACH(routes()));
  box.create("id int, stamp $datetime");
  box.source.insert("(1, '2024-01-01'), (2, '2024-03-01')");
  box.destination.insert("(1, '2024-01-01')");
  const Task task = incremental().with("incremental_column", "stamp");

  CHECK(box.state("show", task)["watermark"] == "null");
  CHECK(box.destination.tables() == "items");
  CHECK_THAT(box.rowlift({"state", "set", box.file(task), "2024-02-01 00:00:00"}), Exits(0));
  CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));
}

TEST_CASE("a changed source fails until the watermark is adopted", "[state]") {
  Sandbox box(EACH(routes()));
  load_once(box);
  box.source.insert("(3, 3)");
  box.source.run("CREATE VIEW others AS SELECT * FROM items");
  Database tenant(box.source.server());
  tenant.create("id int, version int");

  for (const Task& changed : {incremental().with("source.uri", tenant.uri()),
                              incremental().with("source.where", "id > 0"),
                              incremental().with("incremental_column", "version"),
                              incremental().query("SELECT * FROM items")}) {
    CHECK_THAT(box.run(changed), Fails("source_changed", {"state adopt"}));
  }
  const Task moved = incremental().with("source.table", "others");
  CHECK_THAT(box.run(moved), Fails("source_changed"));
  CHECK_THAT(box.state("adopt", moved), Exits(0));
  CHECK_THAT(box.run(moved), Commits("read 1, inserted 1"));
}

TEST_CASE("another user of the same source is no change", "[state]") {
  Sandbox box(EACH(engines()));
  load_once(box);
  const User reader = box.source.create_user();
  box.source.grant("SELECT", "items", reader);

  CHECK_THAT(box.run(incremental().with("source.uri", box.source.uri(reader))), Commits(""));
}

TEST_CASE("the task's name and the destination table name the watermark", "[state]") {
  Sandbox box(EACH(engines()));
  load_once(box);
  box.destination.run("CREATE TABLE copies (id int, version int)");

  for (const char* name : {"second", "TASK"})
    CHECK(box.state("show", incremental().with("name", name))["watermark"] == "null");
  CHECK_THAT(box.run(incremental().with("destination.table", "copies")),
             Commits("read 2, inserted 2"));
  const std::string qualified = box.destination.schema() + ".items";
  CHECK_THAT(box.run(incremental().with("destination.table", qualified)), Commits(""));
}

TEST_CASE("an emptied destination follows on_destination_reset", "[state]") {
  Sandbox box(EACH(routes()));
  load_once(box);
  box.source.insert("(3, 3)");
  box.destination.run("DELETE FROM items");

  CHECK_THAT(box.run(incremental()), Fails("destination_reset", {"on_destination_reset"}));
  CHECK_THAT(box.run(incremental().with("on_destination_reset", "continue")),
             Commits("read 1, inserted 1"));
  box.destination.run("DELETE FROM items");
  CHECK_THAT(box.run(incremental().with("on_destination_reset", "reload")),
             Commits("read 3, inserted 3"));
}

TEST_CASE("state_table names another table", "[state]") {
  Sandbox box(EACH(engines()));
  box.create("id int");
  box.source.insert("(1)");
  const Task task = incremental().with("state_table", "marks");

  CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));
  CHECK_THAT(box.run(task), Commits(""));
  CHECK(box.destination.tables() == "items; marks");

  box.destination.run("CREATE TABLE unrelated (id int)");
  CHECK_THAT(box.run(task.with("state_table", "unrelated")),
             Fails("state_unreadable", {"unrelated"}));
}

TEST_CASE("the state table lives beside the destination table", "[state]") {
  Sandbox box(postgres());
  box.source.run("CREATE SCHEMA shop; CREATE TABLE shop.items AS SELECT 1 AS id");
  box.destination.run("CREATE SCHEMA sales; CREATE TABLE sales.items (id int)");

  CHECK_THAT(box.run(incremental()
                         .with("source.table", "shop.items")
                         .with("destination.table", "sales.items")),
             Commits("read 1, inserted 1"));
  CHECK(box.destination.number("SELECT count(*) FROM sales._rowlift_state") == 1);
}

TEST_CASE("a role that may not create tables uses a state table made for it", "[state]") {
  Sandbox box(EACH(engines()));
  box.source.create("id int");
  box.source.insert("(1)");
  box.destination.run(box.rowlift({"ddl", box.file(incremental())}).out);
  const User loader = box.destination.create_user();
  box.destination.grant("SELECT, INSERT", "items", loader);
  const Task task = incremental().with("destination.uri", box.destination.uri(loader));

  CHECK_THAT(box.run(task.with("state_table", "absent")),
             Fails("permission_denied", {"rowlift ddl"}));
  box.destination.grant("SELECT, INSERT, UPDATE, DELETE", "_rowlift_state", loader);
  CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));
}

}  // namespace
}  // namespace rowlift::test
