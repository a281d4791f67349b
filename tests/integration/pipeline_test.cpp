#include "harness/pipeline.h"

#include <csignal>

namespace rowlift::test {
namespace {

const std::string kItems = "id int PRIMARY KEY, name varchar(20)";

TEST_CASE("a mirror follows its table, and a log keeps each change", "[pipeline]") {
  PipelineBox box(EACH(some_pipeline_routes()));
  box.create(kItems);
  box.source.insert("(1, 'a')");
  box.tables = mirror() + change_log() + change_log("items", "kept", "onDelete: skip");
  REQUIRE_THAT(box.catch_up(), Streams("snapshot 1"));

  box.source.run(
      "BEGIN; UPDATE items SET id = 2; INSERT INTO items VALUES (1, 'new'); COMMIT;"
      "BEGIN; INSERT INTO items VALUES (9, 'never'); ROLLBACK;"
      "INSERT INTO items VALUES (3, 'c'); UPDATE items SET name = NULL WHERE id = 2;"
      "DELETE FROM items WHERE id = 3");
  const Outcome outcome = box.catch_up();

  CHECK_THAT(outcome, Streams("inserted 2, updated 2, deleted 1"));
  CHECK(outcome["pipeline"] == box.name);
  CHECK(outcome["tables/2/deletes_skipped"] == "1");
  CHECK(box.mirrored("id, name") == "1|new; 2|NULL");
  const std::string kept =
      "snapshot|insert|1|a; stream|update|2|a; stream|insert|1|new; stream|insert|3|c; "
      "stream|update|2|NULL";
  CHECK(box.logged("phase, op, id, name", "kept") == kept);
  CHECK(box.logged("phase, op, id, name") == kept + "; stream|delete|3|c");
  CHECK_THAT(box.catch_up(), Streams(""));
}

TEST_CASE("metadata says where and when a change happened", "[pipeline]") {
  PipelineBox box({EACH(engines()), postgres()});
  box.create(kItems);
  box.source.insert("(1, 'a')");
  box.sink_keys = "namespace: raw";
  box.tables = mirror("items", "items",
                      "metadata: [{from: commit_ts, as: made}, {from: ingest_ts, as: came}, "
                      "{from: source_table, as: origin}]");
  REQUIRE_THAT(box.catch_up(), Streams());
  box.source.insert("(2, 'b')");
  REQUIRE_THAT(box.catch_up(), Streams());

  const std::string origin = box.source.schema() + ".items";
  CHECK(box.mirrored("id, made BETWEEN came - interval '1 hour' AND came, origin", "raw.items") ==
        "1|NULL|" + origin + "; 2|t|" + origin);
}

TEST_CASE("a signal ends a pipeline well, and a second one is locked out", "[pipeline]") {
  PipelineBox box(EACH(some_pipeline_routes()));
  box.create(kItems);
  Following pipeline = box.follow();
  pipeline.wait_for_log();
  box.source.insert("(1, 'a')");
  wait_until("the row to land", [&] { return box.mirrored("id") == "1"; });

  CHECK_THAT(box.catch_up(), Stops("locked"));
  CHECK_THAT(pipeline.stop(SIGTERM), Streams("inserted 1"));
}

TEST_CASE("a pipeline connects again when either side drops it", "[pipeline]") {
  PipelineBox box({postgres(), postgres()});
  box.create(kItems);
  box.tables = change_log();
  Following pipeline = box.follow();
  pipeline.wait_for_log();
  int id = 0;
  for (Database* side : {&box.source, &box.sink_database()}) {
    REQUIRE(side->number("SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE "
                         "application_name = 'rowlift' AND datname = current_database()") > 0);
    box.source.insert("(" + std::to_string(++id) + ", 'a')");
    wait_until("the row to land", [&] { return box.logged("id").ends_with(std::to_string(id)); });
  }

  const Outcome outcome = pipeline.stop(SIGTERM);
  CHECK_THAT(outcome, Streams("inserted 2"));
  CHECK(contains(outcome.err, "connecting again"));
  CHECK(box.logged("id") == "1; 2");
}

TEST_CASE("onTruncate applies, ignores or refuses a TRUNCATE", "[pipeline]") {
  PipelineBox box(EACH(some_pipeline_routes()));
  box.create(kItems);
  box.source.insert("(7, 'old')");
  box.tables = mirror() + change_log();
  REQUIRE_THAT(box.catch_up(), Streams());
  box.source.run(
      "INSERT INTO items VALUES (1, 'a'); TRUNCATE items; INSERT INTO items VALUES (2, 'b')");

  box.source_keys = "onTruncate: fail";
  CHECK_THAT(box.catch_up(), Stops("source_changed", {"onTruncate"}));
  box.source_keys = "";
  CHECK_THAT(box.catch_up(), Streams() && WarnsOnce("truncated"));
  CHECK(box.mirrored("id") == "2");
  CHECK(box.logged("id") == "7; 1; 2");

  box.source.run("TRUNCATE items");
  box.source_keys = "onTruncate: ignore";
  CHECK_THAT(box.catch_up(), Streams());
  CHECK(box.mirrored("id") == "2");
}

TEST_CASE("a column added at the source is added to the targets", "[pipeline]") {
  PipelineBox box(EACH(some_pipeline_routes()));
  box.create(kItems);
  box.tables = mirror() + change_log();
  REQUIRE_THAT(box.catch_up(), Streams());
  box.source.run(
      "BEGIN; INSERT INTO items VALUES (1, 'a'); ALTER TABLE items ADD size int;"
      "INSERT INTO items VALUES (2, 'b', 5); COMMIT");

  box.sink_keys = "evolveSchema: false";
  CHECK_THAT(box.catch_up(), Stops("schema_drift", {"size", "evolveSchema"}));
  box.sink_keys = "";
  CHECK_THAT(box.catch_up(), Streams());
  CHECK(box.mirrored("id, size") == "1|NULL; 2|5");
  CHECK(box.logged("id, size") == "1|NULL; 2|5");

  // The old rows get this default with no change in the log.
  box.source.run(
      "ALTER TABLE items ADD stock int DEFAULT 3; INSERT INTO items VALUES (3, 'c', 1, 1)");
  CHECK_THAT(box.catch_up(), Streams() && WarnsOnce("new snapshot"));
  CHECK(box.mirrored("id, stock") == "1|3; 2|3; 3|1");
  CHECK(box.logged("id, stock") == "1|NULL; 2|NULL; 3|1");
}

TEST_CASE("without resync, a dropped column stops the pipeline before a wrong row", "[pipeline]") {
  PipelineBox box({EACH(engines()), postgres()});
  box.create(kItems + ", size int");
  box.source_keys = "resync: false";
  REQUIRE_THAT(box.catch_up(), Streams());
  box.source.run(
      "INSERT INTO items VALUES (1, 'a', 1); ALTER TABLE items DROP name;"
      "INSERT INTO items VALUES (2, 2)");

  CHECK_THAT(box.catch_up(), Stops("schema_drift"));
  CHECK(box.in_sink("SELECT count(*) FROM items WHERE id = 2") == "0");

  box.in_sink("DROP TABLE items");
  CHECK_THAT(box.state("reset"), Exits(0));
  CHECK_THAT(box.catch_up(), Streams("snapshot 2"));
}

TEST_CASE("a table that is added later gets a snapshot of its own", "[pipeline]") {
  PipelineBox box(EACH(some_pipeline_routes()));
  box.create(kItems);
  box.create("id int PRIMARY KEY", "notes");
  box.tables = change_log();
  REQUIRE_THAT(box.catch_up(), Streams());
  box.source.run(
      "INSERT INTO items VALUES (1, 'a'); INSERT INTO notes VALUES (1);"
      "ALTER TABLE notes ADD size int; INSERT INTO notes VALUES (2, 2)");
  box.tables += change_log("notes", "notes");
  REQUIRE_THAT(box.catch_up(), Streams("inserted 1"));
  box.source.run("INSERT INTO notes VALUES (3, 3)");

  CHECK_THAT(box.catch_up(), Streams(""));
  CHECK(box.logged("id") == "1");
  CHECK(box.logged("phase, id, size", "notes") == "snapshot|1|NULL; snapshot|2|2; stream|3|3");
}

TEST_CASE("snapshotMode none starts with the next change", "[pipeline]") {
  PipelineBox box(EACH(some_pipeline_routes()));
  box.create(kItems);
  box.source.insert("(1, 'a'), (2, 'b')");
  box.source_keys = "snapshotMode: none";
  REQUIRE_THAT(box.catch_up(), Streams(""));
  box.source.run("UPDATE items SET name = 'c' WHERE id = 2");

  CHECK_THAT(box.catch_up(), Streams("updated 1"));
  CHECK(box.mirrored("id, name") == "2|c");
}

TEST_CASE("a second snapshot replaces a mirror, and needs --force for a log", "[pipeline]") {
  PipelineBox box(EACH(some_pipeline_routes()));
  box.create(kItems);
  box.source.insert("(1, 'a'), (2, 'b')");
  box.tables = mirror() + change_log();
  const Outcome first = box.catch_up();
  CHECK(box.state("show")["tables/0/position"] == first["tables/0/position"]);
  box.source.run("DELETE FROM items WHERE id = 1");
  CHECK(box.state("reset")["tables/0/position"] == "null");

  CHECK_THAT(box.catch_up(), Stops("destination_reset", {"--force"}));
  CHECK_THAT(box.rowlift({"run", "--until-caught-up", "--force", box.file()}),
             Streams("snapshot 1"));
  CHECK(box.mirrored("id") == "2");
  CHECK(box.logged("id") == "1; 2; 2");
}

TEST_CASE("a target that is not as the pipeline left it is refused", "[pipeline]") {
  PipelineBox box({postgres(), GENERATE(postgres(), mariadb(), clickhouse())});
  box.create(kItems);
  box.source.insert("(1, 'a')");
  REQUIRE_THAT(box.catch_up(), Streams());

  box.tables = change_log("items", "items");
  CHECK_THAT(box.catch_up(), Stops("unsupported_table", {"write mode"}));
  box.tables = mirror();
  box.in_sink("DROP TABLE items");
  CHECK_THAT(box.catch_up(), Stops("destination_reset", {"state reset"}));
  const Outcome ddl = box.rowlift({"ddl", box.file()});
  box.in_sink(ddl.out);
  CHECK_THAT(box.catch_up(), Stops("destination_reset", {"state reset"}));
}

TEST_CASE("an operator's table keeps its own columns, and is never altered", "[pipeline]") {
  PipelineBox box({postgres(), EACH(engines())});
  box.create(kItems);
  box.source.insert("(1, 'a')");
  box.tables = mirror("items", "items", "createIfNotExists: false");
  CHECK_THAT(box.catch_up(), Stops("table_not_found"));
  Database& sink = box.sink_database();
  sink.create("id int, name varchar(3), remark varchar(9)");
  CHECK_THAT(box.catch_up(), Stops("no_unique_index"));
  sink.run("ALTER TABLE items ADD PRIMARY KEY (id)");
  REQUIRE_THAT(box.catch_up(), Streams("snapshot 1"));

  sink.run("UPDATE items SET remark = 'mine'");
  box.source.run("UPDATE items SET name = 'longer'");
  CHECK_THAT(box.catch_up(), Stops("row_error", {"column name", "id = 1"}));
  sink.run(
      sink.pick("ALTER TABLE items ALTER name TYPE text", "ALTER TABLE items MODIFY name text"));
  box.source.run("ALTER TABLE items ADD size int; INSERT INTO items VALUES (2, 'b', 2)");
  CHECK_THAT(box.catch_up(), Stops("schema_drift", {"size"}));
  sink.run("ALTER TABLE items ADD size int");
  CHECK_THAT(box.catch_up(), Streams());
  CHECK(sink.rows() == "1|longer|mine|NULL; 2|b|NULL|2");

  sink.run("DELETE FROM items");
  CHECK_THAT(box.catch_up(), Stops("destination_reset", {"emptied"}));
  CHECK_THAT(box.state("adopt"), Exits(0));
  CHECK_THAT(box.catch_up(), Streams(""));
}

TEST_CASE("two rows may swap the values of another unique column", "[pipeline]") {
  PipelineBox box({postgres(), EACH(engines())});
  box.create(kItems + " UNIQUE");
  box.sink_database().create(kItems + " UNIQUE");
  box.source.insert("(1, 'a'), (2, 'b')");
  REQUIRE_THAT(box.catch_up(), Streams());
  box.source.run(
      "BEGIN; UPDATE items SET name = 'x' WHERE id = 1; UPDATE items SET name = 'a' WHERE id = 2;"
      "UPDATE items SET name = 'b' WHERE id = 1; COMMIT");

  CHECK_THAT(box.catch_up(), Streams("updated 3"));
  CHECK(box.mirrored("id, name") == "1|b; 2|a");
}

TEST_CASE("plan shows a pipeline and writes nothing", "[pipeline]") {
  PipelineBox box({EACH(engines()), postgres()});
  box.create("id int, name varchar(20)");
  CHECK_THAT(box.rowlift({"plan", box.file()}), Exits(1, {"primaryKey"}));
  box.tables = mirror("items", "items", "primaryKey: id, primaryKeyIsUnique: true");

  CHECK_THAT(box.rowlift({"plan", box.file()}), Exits(0, {"upsert by (id)", "CREATE TABLE"}));
  CHECK(box.sink_database().tables() == "");
}

TEST_CASE("a pipeline cannot write to a table that it follows", "[pipeline]") {
  PipelineBox box({EACH(engines()), postgres()});
  box.create(kItems);
  const std::string end = ": {uri: '" + box.source.uri() + "'}\n";
  box.write("loop.yaml", "pipeline: loop\nsource" + end + "sink" + end + "tables:\n" + mirror());

  CHECK_THAT(box.rowlift({"run", "loop.yaml"}), Stops("same_table"));
}

}  // namespace
}  // namespace rowlift::test
