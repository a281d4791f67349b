// A destination that is migrated after pre-flight has described it.

#include "harness/gate.h"
#include "harness/paused_run.h"

namespace rowlift::test {
namespace {

TEST_CASE("a type that changes while the run waits for it is not written in the old form",
          "[migration]") {
  Sandbox box(postgres());
  const std::string mode = EACH(modes());
  CAPTURE(mode);
  box.create(id_column(mode) + ", name float8");
  box.source.insert("(1, 1500)");
  box.destination.run("BEGIN; ALTER TABLE items ALTER name TYPE bigint");
  Call run = box.start(Task(mode).with("retries", "1"));
  wait_until_blocked(box.destination, run);
  box.destination.run("COMMIT");

  CHECK_THAT(run.finish(), Commits() && WarnsOnce("is now bigint"));
  CHECK(box.destination.rows("name") == "1500");
}

TEST_CASE("a decimal that is narrowed after pre-flight rounds nothing", "[migration]") {
  Sandbox box(EACH(engines()));
  std::vector<Task> tasks = {upsert().with("commit_every_rows", "1"),
                             append().transform("SELECT * FROM items", "items")};
  for (const std::string& mode : modes()) tasks.emplace_back(mode);
  box.source.create("id int PRIMARY KEY, name decimal(10,2)");
  box.source.insert("(1, 1.25)");
  for (const Task& task : tasks) {
    CAPTURE(task.yaml());
    const bool keeps_history = contains(task.yaml(), "historical");
    box.destination.create(id_column(keeps_history ? "historical_upsert" : "upsert") +
                           ", name decimal(10,2)");
    PausedRun run(box, task);
    box.destination.run("ALTER TABLE items " +
                        box.destination.pick("ALTER name TYPE", "MODIFY name") + " decimal(10,0)");

    CHECK_THAT(run.finish(), Fails("transaction_conflict", {"name", "(10,0)"}));
    CHECK(box.destination.count() == 0);
  }
}

TEST_CASE("a column, key or table that goes after pre-flight is a conflict", "[migration]") {
  Sandbox box(EACH(engines()));
  box.source.create("name int, id int");
  box.source.insert("(1, 1)");
  for (const std::string& migration :
       {std::string("ALTER TABLE items DROP name"), std::string("DROP TABLE items"),
        "ALTER TABLE items DROP " + box.destination.pick("CONSTRAINT items_pkey", "PRIMARY KEY")}) {
    CAPTURE(migration);
    box.destination.create("name int, id int PRIMARY KEY");
    PausedRun run(box, upsert());
    box.destination.run(migration);
    CHECK_THAT(run.finish(), Fails("transaction_conflict"));
  }
}

TEST_CASE("a migration that changes no result lets the run go on", "[migration]") {
  Sandbox box(EACH(engines()));
  box.create("id int PRIMARY KEY, name int");
  box.source.insert("(1, 1)");
  PausedRun run(box, upsert());
  box.destination.run("CREATE INDEX by_name ON items (name)");
  CHECK_THAT(run.finish(), Commits("read 1, inserted 1"));
}

TEST_CASE("a cascading key that is added after pre-flight empties no other table", "[migration]") {
  Sandbox box(EACH(engines()));
  box.create("id int PRIMARY KEY");
  box.source.insert("(2)");
  box.destination.insert("(1)");
  box.destination.run("CREATE TABLE child (item int); INSERT INTO child VALUES (1)");
  PausedRun run(box, GENERATE(full_refresh().with("clear_with", "delete"),
                              upsert().with("delete_missing", "true")));
  box.destination.run(
      "ALTER TABLE child ADD FOREIGN KEY (item) REFERENCES items (id) ON DELETE CASCADE");

  CHECK_THAT(run.finish(), Fails("transaction_conflict", {"foreign key"}));
  CHECK(box.destination.run("SELECT * FROM child") == "1");
  CHECK(box.destination.rows() == "1");
}

struct PartitionedBox : Sandbox {
  PartitionedBox() : Sandbox(postgres()) {
    source.create("id int");
    source.insert("(12)");
    destination.create("id int PRIMARY KEY", "PARTITION BY RANGE (id)");
    destination.run(
        "CREATE TABLE low PARTITION OF items FOR VALUES FROM (0) TO (10);"
        "CREATE TABLE high PARTITION OF items FOR VALUES FROM (10) TO (20)");
    destination.insert("(1)");
  }
};

TEST_CASE_METHOD(PartitionedBox, "a cascading key to one partition is noticed", "[migration]") {
  destination.run(
      "CREATE TABLE child AS SELECT 1 AS item;"
      "BEGIN; ALTER TABLE child ADD FOREIGN KEY (item) REFERENCES low ON DELETE CASCADE");
  Call refresh = start(full_refresh().with("clear_with", "delete"));
  wait_until_blocked(destination, refresh);
  destination.run("COMMIT");

  CHECK_THAT(refresh.finish(), Fails("transaction_conflict", {"foreign key"}));
  CHECK(destination.run("SELECT * FROM child") == "1");
}

TEST_CASE_METHOD(PartitionedBox, "append does not wait for a partition that it leaves alone",
                 "[migration]") {
  destination.run("BEGIN; CREATE INDEX ON low (id)");
  CHECK_THAT(run(append().with("lock_timeout_seconds", "1")), Commits("read 1, inserted 1"));
}

TEST_CASE("a user with grants on columns alone holds the definition too", "[migration]") {
  Sandbox box(EACH(engines()));
  Database& destination = box.destination;
  box.create("id int, name decimal(10,2)", "id int PRIMARY KEY, name decimal(10,2), note int");
  box.source.insert("(1, 1.25)");
  const User writer = destination.create_user();
  destination.grant("SELECT (id, name), INSERT (id, name), UPDATE (name)", "items", writer);
  const Task task =
      Task(GENERATE("append", "upsert")).with("destination.uri", destination.uri(writer));
  CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));

  destination.run("DELETE FROM items");
  PausedRun run(box, task);
  destination.run("ALTER TABLE items " + destination.pick("ALTER name TYPE", "MODIFY name") +
                  " decimal(10,0)");
  CHECK_THAT(run.finish(), Fails("transaction_conflict"));
}

TEST_CASE("a migration waits for a run that has checked the table", "[migration]") {
  Sandbox box(EACH(engines()));
  Database& destination = box.destination;
  box.create("id int, name decimal(10,2)");
  box.source.insert("(1, 1.25)");
  Gate gate(box.source);
  Call run = box.start(append().with("source.where", "id < 1 OR pass_gate() = 1"));
  gate.wait_for(run);

  Session migrator(destination.server(), destination.name());
  CHECK_THROWS_WITH(
      migrator.run(destination.pick("SET lock_timeout = 1; ", "SET lock_wait_timeout = 1; ") +
                   "ALTER TABLE items " + destination.pick("ALTER name TYPE", "MODIFY name") +
                   " int"),
      Catch::Contains("timeout"));
  gate.open();
  CHECK_THAT(run.finish(), Commits());
  CHECK(destination.rows() == "1|1.25");
}

TEST_CASE("an enum's new label is not taken for a bad value", "[migration]") {
  Sandbox box(postgres());
  box.destination.run("CREATE TYPE mood AS ENUM ('sad')");
  box.create("id int, name text", "id int, name mood");
  box.source.insert("(1, 'glad')");
  PausedRun run(box, incremental().skipping().with("retries", "1"));
  box.destination.run("ALTER TYPE mood ADD VALUE 'glad'");

  CHECK_THAT(run.finish(), Commits("read 1, inserted 1"));
}

TEST_CASE("pre_sql may drop an index, but not change a loaded type", "[migration]") {
  Sandbox box(postgres());
  box.create("id int PRIMARY KEY, name float8");
  box.source.insert("(1, 1500)");

  CHECK_THAT(box.run(append().with("pre_sql", "ALTER TABLE items ALTER name TYPE bigint")),
             Fails("query_failed", {"pre_sql", "bigint"}));
  CHECK_THAT(box.run(append().with("pre_sql", "ALTER TABLE items DROP CONSTRAINT items_pkey")),
             Commits());
  CHECK(box.destination.rows() == "1|1500");
}

TEST_CASE("a load in parts does not take its own pre_sql for a migration", "[migration]") {
  Sandbox box(postgres());
  box.create("id int PRIMARY KEY, name int UNIQUE");
  box.source.generate(3, "n, n");

  CHECK_THAT(box.run(upsert()
                         .with("commit_every_rows", "1")
                         .with("pre_sql", "ALTER TABLE items DROP CONSTRAINT items_name_key")
                         .with("post_sql", "ALTER TABLE items ADD UNIQUE (name)")),
             Commits("read 3, inserted 3"));
}

TEST_CASE("a transform's target that is migrated after pre-flight is not rebuilt", "[migration]") {
  Sandbox box(EACH(engines()));
  CHECK_THAT(box.run(full_refresh().transform("SELECT 1 AS id", "items")), Commits());
  PausedRun run(box, full_refresh().transform("SELECT 2 AS id, 3 AS more", "items"));
  box.destination.on_insert("NEW.id = 9", box.destination.pick("NULL", "SET @seen = 1"));

  CHECK_THAT(run.finish(), Fails("transaction_conflict", {"triggers"}));
  CHECK(box.destination.rows() == "1");
}

TEST_CASE("shards that add the history columns together all commit", "[migration][shards]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name int");
  box.source.generate(200, "n, n");
  const std::string file = box.file(history());
  const auto shard = [&](const char* which) { return box.launch({"run", file, "--shard", which}); };
  Call first = shard("0/3");
  Call second = shard("1/3");
  Call third = shard("2/3");

  for (Call* run : {&first, &second, &third}) CHECK_THAT(run->finish(), Commits());
  CHECK(box.destination.count() == 200);
}

}  // namespace
}  // namespace rowlift::test
