// sql_transform, inside one database and across two.

#include <csignal>

#include "harness/gate.h"
#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

// A query over the table `facts` that builds `items`, in the source or in the destination.
struct Transform : Sandbox {
  Transform(const Route& route, bool in_source)
      : Sandbox(route), inside(in_source), target(in_source ? source : destination) {
    source.run(
        "CREATE TABLE facts (id int PRIMARY KEY, label varchar(20)); INSERT INTO facts VALUES (1, "
        "'a'), (2, 'b')");
  }

  Task task(const std::string& mode,
            const std::string& sql = "SELECT id, upper(label) AS name FROM facts") const {
    const Task across = Task(mode).transform(sql, "items");
    return inside ? across.in_database() : across;
  }
  Task refresh(const std::string& sql) const { return task("full_refresh", sql); }
  std::string other_tables() { return replace_all(target.tables(), "facts; ", ""); }

  bool inside;
  Database& target;
};

// Inside each engine, and across along every route.
std::vector<std::pair<Route, bool>> placements() {
  std::vector<std::pair<Route, bool>> all;
  for (const Server& server : engines()) all.push_back({{server, server}, true});
  for (const Route& route : routes()) all.emplace_back(route, false);
  return all;
}

TEST_CASE("a transform creates its target and loads it in every mode", "[transform]") {
  const auto [route, inside] = EACH(placements());
  const auto [mode, counters, rows] = GENERATE(table<std::string, std::string, std::string>({
      {"append", "read 2, inserted 2", "1|A; 2|B; 2|Z; 3|C"},
      {"upsert", "read 2, inserted 1, updated 1", "1|A; 2|Z; 3|C"},
      {"incremental", "read 1, inserted 1", "1|A; 2|B; 3|C"},
      {"historical_upsert", "read 2, inserted 2, expired 1", "1|A; 2|B; 2|Z; 3|C"},
  }));
  Transform box(route, inside);
  CAPTURE(inside, mode);

  const Outcome first = box.run(box.task(mode));
  CHECK_THAT(first, Commits("read 2, inserted 2"));
  CHECK(first["task_type"] == "sql_transform");
  CHECK((first["write_path"] == "in_database") == inside);
  CHECK((first["bytes_read"] == "0") == inside);

  box.source.run("DELETE FROM facts; INSERT INTO facts VALUES (2, 'z'), (3, 'c')");
  CHECK_THAT(box.run(box.task(mode)), Commits(counters));
  CHECK(box.target.rows("id, name") == rows);
  if (mode == "upsert") CHECK_THROWS(box.target.insert("(1, 'repeated')"));
}

TEST_CASE("full_refresh rebuilds its own target with the query's columns", "[transform]") {
  const auto [route, inside] = EACH(placements());
  Transform box(route, inside);
  CAPTURE(inside);

  CHECK_THAT(box.run(box.task("full_refresh")), Commits("read 2, inserted 2"));
  CHECK(box.target.rows() == "1|A; 2|B");
  CHECK(box.target.run(box.target.pick("SELECT obj_description('items'::regclass)",
                                       "SELECT table_comment FROM information_schema.tables WHERE "
                                       "table_schema = database() AND table_name = 'items'")) ==
        "rowlift:transform:v1");

  CHECK_THAT(box.run(box.refresh("SELECT max(label) AS id, count(*) AS total FROM facts")),
             Commits());
  CHECK(box.target.columns() == "id; total");
  CHECK(box.target.rows() == "b|2");
  CHECK(box.other_tables() == "items");
}

TEST_CASE("a target that the transform did not create is the operator's", "[transform]") {
  const auto [route, inside] = EACH(placements());
  Transform box(route, inside);
  CAPTURE(inside);
  box.target.create("id bigint PRIMARY KEY, name varchar(3), note int DEFAULT 7");
  box.target.insert("(9, 'old', 0)");

  CHECK_THAT(box.run(box.task("full_refresh")), Commits());
  CHECK_THAT(box.run(box.refresh("SELECT id, label FROM facts")), Fails("schema_drift", {"label"}));
  for (const char* value : {"'abcdef'", "'ab   '"}) {
    CHECK_THAT(box.run(box.refresh(std::string("SELECT 1 AS id, ") + value + " AS name")),
               Fails("row_error", {"name"}));
  }
  CHECK_THAT(box.run(box.refresh("SELECT 1.5 AS id")), Fails("row_error", {"id"}));
  CHECK(box.target.rows() == "1|A|7; 2|B|7");
}

TEST_CASE("a transform removes repeats and skips bad rows", "[transform][skip]") {
  const auto [route, inside] = EACH(placements());
  Transform box(route, inside);
  CAPTURE(inside);
  box.target.create("id int PRIMARY KEY, name varchar(3) CHECK (name <> 'bad')");
  box.source.run("INSERT INTO facts VALUES (3, 'too long'), (4, 'bad'), (11, 'new')");

  const Outcome outcome =
      box.run(box.task("upsert", "SELECT id % 10 AS id, label AS name FROM facts ORDER BY facts.id")
                  .skipping());
  CHECK_THAT(outcome, Commits("read 5, inserted 2, deduplicated 1, failed 2"));
  CHECK(box.target.rows() == "1|new; 2|b");
  CHECK(box.rejects(outcome).size() == 2);
}

TEST_CASE("a failed transform leaves the old target, or none", "[transform]") {
  const auto [route, inside] = EACH(placements());
  Transform box(route, inside);
  CAPTURE(inside);
  const Task failing = box.refresh(
      "SELECT id, (SELECT label FROM facts other WHERE other.id <= facts.id) AS other FROM facts");

  CHECK_THAT(box.run(failing), Fails("query_failed"));
  CHECK(box.target.tables() == (inside ? "facts" : ""));

  CHECK_THAT(box.run(box.task("full_refresh")), Commits());
  CHECK_THAT(box.run(failing), Fails("query_failed"));
  CHECK_THAT(box.run(box.refresh("SELECT id FROM facts").with("min_rows", "3")),
             Fails("too_few_rows"));
  CHECK(box.target.rows() == "1|A; 2|B");
  CHECK(box.other_tables() == "items");
}

TEST_CASE("a killed transform leaves the old target, and the next run tidies up",
          "[transform][signals]") {
  const auto [route, inside] = EACH(placements());
  Transform box(route, inside);
  CAPTURE(inside);
  CHECK_THAT(box.run(box.task("full_refresh")), Commits());
  Gate gate(box.source);
  const Task gated = box.refresh("SELECT id FROM facts WHERE id = 1 OR pass_gate() = 1");
  Call run = box.start(gated);
  gate.wait_for(run);

  run.signal(SIGKILL);
  run.wait();
  gate.open();
  box.target.wait_until_alone();
  CHECK(box.target.rows() == "1|A; 2|B");

  CHECK_THAT(box.run(gated), Commits());
  CHECK(box.target.rows() == "1; 2");
  CHECK(box.other_tables() == "items");
}

TEST_CASE("grants and views on the target survive a refresh", "[transform]") {
  const auto [route, inside] = EACH(placements());
  Transform box(route, inside);
  CAPTURE(inside);
  CHECK_THAT(box.run(box.task("full_refresh")), Commits());
  const User reader = box.target.create_user();
  box.target.grant("SELECT", "items", reader);

  CHECK_THAT(box.run(box.refresh("SELECT id, label AS name, 1 AS added FROM facts")), Commits());
  const Task read_back = append()
                             .query("SELECT * FROM items")
                             .with("source.uri", box.target.uri(reader))
                             .with("destination.table", "copies");
  box.destination.run("CREATE TABLE copies (id int, name text, added int)");
  CHECK_THAT(box.run(read_back), Commits("read 2, inserted 2"));

  box.target.run("CREATE VIEW names AS SELECT name FROM items");
  box.source.run("DELETE FROM facts WHERE id = 1");
  CHECK_THAT(box.run(box.refresh("SELECT id, label AS name, 1 AS added FROM facts")), Commits());
  CHECK(box.target.run("SELECT * FROM names") == "b");

  CHECK_THAT(box.run(box.refresh("SELECT id FROM facts")), Fails("dependent_objects", {"names"}));
  CHECK(box.target.run("SELECT * FROM names") == "b");
}

TEST_CASE("a transform may read its own target", "[transform]") {
  const Server server = EACH(engines());
  Transform box({server, server}, true);
  CHECK_THAT(box.run(box.task("full_refresh")), Commits());

  CHECK_THAT(box.run(box.refresh("SELECT id, lower(name) AS name FROM items")), Commits());
  CHECK(box.target.rows() == "1|a; 2|b");
}

}  // namespace
}  // namespace rowlift::test
