// A PostgreSQL source that is migrated or reloaded after pre-flight has described it.

#include "harness/gate.h"
#include "harness/paused_run.h"

namespace rowlift::test {
namespace {

struct ChangingSource : Sandbox {
  ChangingSource() : Sandbox(postgres()) {
    create("id int PRIMARY KEY, name int");
    source.insert("(1, 1)");
    destination.insert("(9, 9)");
  }

  // The migration commits only once the run waits for it at the source.
  Outcome run_into(const std::string& migration, const Task& task) {
    PausedRun paused(*this, task);
    source.run("BEGIN; " + migration);
    Call& call = paused.resume();
    wait_until_blocked(source, call);
    source.run("COMMIT");
    return call.finish();
  }

  Task as_reader_of(const std::string& privilege, const std::string& table) {
    const User reader = source.create_user();
    source.grant(privilege, table, reader);
    return full_refresh().with("source.table", table).with("source.uri", source.uri(reader));
  }
};

TEST_CASE_METHOD(ChangingSource, "a source that no longer fits the plan is a conflict",
                 "[migration]") {
  const std::string migration =
      GENERATE("ALTER TABLE items ALTER name TYPE numeric; UPDATE items SET name = 5.75",
               "ALTER TABLE items DROP CONSTRAINT items_pkey; INSERT INTO items VALUES (1, 2)",
               "CREATE TABLE fresh AS SELECT 5 AS name, 1 AS id; ALTER TABLE fresh ADD PRIMARY KEY "
               "(id); DROP TABLE items; ALTER TABLE fresh RENAME TO items",
               "ALTER TABLE items RENAME id TO x; ALTER TABLE items RENAME name TO id; ALTER TABLE "
               "items RENAME x TO name");
  CAPTURE(migration);
  CHECK_THAT(run_into(migration, upsert()), Fails("transaction_conflict", {"source items"}));
  CHECK(destination.rows() == "9|9");
}

TEST_CASE_METHOD(ChangingSource, "a source that is reloaded as the run starts is not read as empty",
                 "[migration]") {
  const std::string truncate = "TRUNCATE items; INSERT INTO items VALUES (2, 2)";
  const auto [through_view, reload] = GENERATE_COPY(table<bool, std::string>({
      {true, truncate},
      {false, truncate},
      {false, "ALTER TABLE items ALTER id TYPE int USING 2, ALTER name TYPE int USING 2"},
  }));
  CAPTURE(through_view, reload);
  if (through_view) source.run("CREATE VIEW shown AS SELECT * FROM items");
  // Neither user may name the table in a LOCK statement.
  const Task task =
      through_view ? as_reader_of("SELECT", "shown") : as_reader_of("SELECT (id, name)", "items");
  CHECK_THAT(run_into(reload, task), Commits());
  CHECK(destination.rows() == "2|2");
}

TEST_CASE_METHOD(ChangingSource, "a source that is swapped by rename is read as it is now",
                 "[migration]") {
  source.run("CREATE TABLE spare (LIKE items INCLUDING ALL)");
  const Task task = as_reader_of("SELECT (id, name)", "items, spare").with("source.table", "items");

  CHECK_THAT(run_into("INSERT INTO spare VALUES (2, 2); ALTER TABLE items RENAME TO old; ALTER "
                      "TABLE spare RENAME TO items",
                      task),
             Commits());
  CHECK(destination.rows() == "2|2");
}

TEST_CASE_METHOD(ChangingSource,
                 "a source that restarts after its watermark was checked is not skipped",
                 "[migration]") {
  destination.run("DELETE FROM items");
  source.replace("(5, 5)");
  CHECK_THAT(run(incremental()), Commits());
  const std::string restart = "TRUNCATE items; INSERT INTO items VALUES (1, 1)";
  CHECK_THAT(run_into(restart, incremental()), Fails("source_changed", {"started again"}));
  CHECK(destination.rows() == "5|5");
}

TEST_CASE_METHOD(ChangingSource, "a partition that is dropped after pre-flight fails nothing",
                 "[migration]") {
  source.create("id int PRIMARY KEY, name int", "PARTITION BY LIST (id)");
  source.run(
      "CREATE TABLE one PARTITION OF items FOR VALUES IN (1);"
      "CREATE TABLE two PARTITION OF items FOR VALUES IN (2)");
  source.insert("(1, 1), (2, 2)");
  CHECK_THAT(run_into("DROP TABLE one", full_refresh()), Commits());
  CHECK(destination.rows() == "2|2");
}

TEST_CASE_METHOD(ChangingSource, "a table that a function reads is not read as empty",
                 "[migration]") {
  source.run(
      "CREATE FUNCTION all_items() RETURNS TABLE (id int, name int) STABLE LANGUAGE plpgsql AS "
      "'BEGIN RETURN QUERY SELECT * FROM items; END'");
  CHECK_THAT(run_into("TRUNCATE items; INSERT INTO items VALUES (2, 2)",
                      full_refresh().query("SELECT * FROM all_items()")),
             Fails("transaction_conflict", {"items", "truncated"}));
  CHECK(destination.rows() == "9|9");
}

TEST_CASE_METHOD(ChangingSource, "a linked table is held from before its sibling is read",
                 "[migration]") {
  const std::string child = "CREATE TABLE parts (item int REFERENCES items);";
  source.run(child + "INSERT INTO parts VALUES (1)");
  destination.run(child);
  const User reader = source.create_user();
  source.run("GRANT SELECT ON items TO " + reader.name + "; GRANT SELECT (item) ON parts TO " +
             reader.name);
  Gate gate(source);
  Call linked =
      launch({"run", write("linked.yaml",
                           "load_mode: full_refresh\nsource: {uri: '" + source.uri(reader) +
                               "'}\ndestination: {uri: '" + destination.uri() +
                               "', table: '{table}'}\ntasks: [{source: {table: items, "
                               "where: id < 1 OR pass_gate() = 1}}, {source: {table: parts}}]\n")});
  gate.wait_for(linked);

  Session reloader(source.server(), source.name());
  CHECK_THROWS_WITH(reloader.run("SET lock_timeout = 1; TRUNCATE parts"),
                    Catch::Contains("timeout"));
  gate.open();
  CHECK_THAT(linked.finish(), Exits(0));
  CHECK(destination.run("SELECT * FROM parts") == "1");
}

TEST_CASE_METHOD(ChangingSource, "parallel readers do not queue behind a waiting migration",
                 "[migration][parallel]") {
  source.run("INSERT INTO items SELECT n, n FROM generate_series(2, 2000) n");
  // The run has the first table, and waits for the second, when the migration queues.
  source.run("CREATE TABLE later (id int)");
  PausedRun paused(*this, full_refresh()
                              .with("source.parallel", "3")
                              .with("source.where", "id NOT IN (SELECT id FROM later)")
                              .with("lock_timeout_seconds", "20"));
  source.run("BEGIN; LOCK TABLE later");
  Call& call = paused.resume();
  wait_until_blocked(source, call);
  Process migration({"psql", source.uri(), "-c", "ALTER TABLE items ADD note int"});
  wait_until("the migration to queue", [&] {
    return source.number(
               "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = "
               "'items'::regclass") == 1;
  });
  source.run("COMMIT");

  CHECK_THAT(call.finish(), Commits("read 2000, inserted 2000"));
  CHECK(migration.wait().status == 0);
}

TEST_CASE_METHOD(ChangingSource, "a transform's query is described again in its own database",
                 "[migration][transform]") {
  source.run("CREATE TABLE facts AS SELECT 2 AS id, 5 AS name");
  PausedRun paused(*this, file(append().transform("SELECT * FROM facts", "items").in_database()),
                   source);
  source.run("ALTER TABLE facts ALTER name TYPE numeric; UPDATE facts SET name = 5.75");

  CHECK_THAT(paused.finish(), Fails("transaction_conflict", {"name", "numeric"}));
  CHECK(source.rows() == "1|1");
}

}  // namespace
}  // namespace rowlift::test
