#include "harness/gate.h"
#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

void create_stale_copy(Sandbox& box) {
  box.create("id int PRIMARY KEY, name varchar(20)");
  box.source.insert("(1, 'new'), (2, 'new')");
  box.destination.insert("(2, 'old'), (3, 'old'), (4, 'old')");
}

const char* const kOldRows = "2|old; 3|old; 4|old";
const char* const kNewRows = "1|new; 2|new";

// MySQL always deletes.
Task deleting(const Sandbox& box) {
  return box.destination.is_postgres() ? full_refresh().with("clear_with", "delete")
                                       : full_refresh();
}

TEST_CASE("full_refresh replaces the rows", "[full_refresh]") {
  Sandbox box(EACH(routes()));
  create_stale_copy(box);

  const Outcome outcome = box.run(full_refresh());
  CHECK_THAT(outcome, Commits());
  CHECK(outcome["rows_inserted"] == "2");
  CHECK(outcome["rows_deleted"] == box.destination.pick("null", "3"));
  CHECK(box.destination.rows() == kNewRows);
  CHECK(box.destination.tables() == "items");

  box.source.run("DELETE FROM items");
  CHECK_THAT(box.run(deleting(box)), Commits("deleted 2"));
  CHECK(box.destination.count() == 0);
}

TEST_CASE("full_refresh keeps the table with its views, grants and indexes", "[full_refresh]") {
  Sandbox box(EACH(routes()));
  create_stale_copy(box);
  const User reader = box.destination.create_user();
  box.destination.grant("SELECT", "items", reader);
  box.destination.run(
      "CREATE VIEW names AS SELECT name FROM items; CREATE UNIQUE INDEX pair ON items (name, id)");

  CHECK_THAT(box.run(full_refresh()), Commits());
  CHECK(box.destination.run("SELECT * FROM names") == "new; new");
  CHECK(box.destination.run("SELECT privilege_type FROM information_schema.table_privileges WHERE "
                            "replace(grantee, '''', '') IN ('" +
                            reader.name + "', '" + reader.name + "@%')") == "SELECT");
  CHECK_NOTHROW(
      box.destination.run(box.destination.pick("DROP INDEX pair", "DROP INDEX pair ON items")));
}

TEST_CASE("a reader sees the old rows until a full_refresh commits", "[full_refresh]") {
  Sandbox box(EACH(routes()));
  create_stale_copy(box);
  Session earlier(box.destination.server(), box.destination.name());
  earlier.run(earlier.pick("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1",
                           "START TRANSACTION WITH CONSISTENT SNAPSHOT"));
  Gate gate(box.destination, "NEW.id = 2");

  Call run = box.start(deleting(box));
  gate.wait_for(run);
  CHECK(box.destination.rows() == kOldRows);
  gate.open();

  CHECK_THAT(run.finish(), Commits("read 2, inserted 2, deleted 3"));
  CHECK(box.destination.rows() == kNewRows);
  CHECK(earlier.run("SELECT * FROM items ORDER BY id") == kOldRows);
}

TEST_CASE("min_rows keeps the old rows when too few are read", "[full_refresh]") {
  Sandbox box(EACH(routes()));
  create_stale_copy(box);

  CHECK_THAT(box.run(full_refresh().with("min_rows", "3")), Fails("too_few_rows", {"min_rows"}));
  CHECK(box.destination.rows() == kOldRows);
  CHECK_THAT(box.run(full_refresh().with("min_rows", "2")), Commits());
}

TEST_CASE("a source that fails after sending rows leaves the old ones", "[full_refresh]") {
  Sandbox box(EACH(routes()));
  create_stale_copy(box);
  box.source.generate(30000, "n + 2, 'new'");
  box.source.run("CREATE TABLE two (n int); INSERT INTO two VALUES (1), (29000)");
  const Task task = full_refresh().query(
      "SELECT id, (SELECT 'new' FROM two WHERE n IN (1, id)) AS name FROM items ORDER BY id");

  CHECK_THAT(box.run(task.with("batch_size", "1000")), Fails("query_failed", {"more than"}));
  CHECK(box.destination.rows() == kOldRows);
}

TEST_CASE("a query that reads its own destination never empties it", "[full_refresh]") {
  Sandbox box(EACH(engines()));
  create_stale_copy(box);
  const Task task = full_refresh()
                        .query("SELECT * FROM items")
                        .with("source.uri", box.destination.uri())
                        .with("lock_timeout_seconds", "1");

  // It may commit the same rows, or give up on the lock that it holds itself.
  CHECK(box.run(task).exit_status <= 1);
  CHECK(box.destination.rows() == kOldRows);
}

TEST_CASE("full_refresh loads a partitioned table", "[full_refresh]") {
  Sandbox box(EACH(routes()));
  box.source.create(
      "id int PRIMARY KEY, name varchar(20)",
      box.source.pick("PARTITION BY RANGE (id); CREATE TABLE rest PARTITION OF items DEFAULT",
                      "PARTITION BY HASH (id) PARTITIONS 2"));
  box.destination.create(
      "id int PRIMARY KEY, name varchar(20)",
      "PARTITION BY RANGE (id)" +
          box.destination.pick("; CREATE TABLE low PARTITION OF items FOR VALUES FROM (0) TO (10)",
                               " (PARTITION low VALUES LESS THAN (10))"));
  box.source.insert("(1, 'new'), (2, 'new')");

  CHECK_THAT(box.run(full_refresh()), Commits("read 2, inserted 2"));
  box.source.replace("(2, 'newer'), (3, 'new')");
  CHECK_THAT(box.run(upsert()), Commits("read 2, inserted 1, updated 1"));

  box.source.insert("(4242, 'no partition')");
  CHECK_THAT(box.run(full_refresh()), Fails("row_error", {"4242"}));
  CHECK(box.destination.rows() == "1|new; 2|newer; 3|new");
}

TEST_CASE("full_refresh leaves the rows of an inheriting table", "[full_refresh]") {
  Sandbox box(postgres());
  create_stale_copy(box);
  box.destination.run("CREATE TABLE heir () INHERITS (items); INSERT INTO heir VALUES (9, 'kept')");

  // It may clear the parent alone, or refuse the table.
  CHECK(box.run(full_refresh()).exit_status <= 1);
  CHECK(box.destination.run("SELECT * FROM heir") == "9|kept");
}

}  // namespace
}  // namespace rowlift::test
