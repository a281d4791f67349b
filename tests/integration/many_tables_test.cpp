#include "harness/gate.h"
#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

// Its names sort children first, and every delete would cascade.
const char* const kMusicSchema =
    "CREATE TABLE singer (code varchar(9) PRIMARY KEY, mentor varchar(9), FOREIGN KEY (mentor) "
    "REFERENCES singer (code));"
    "CREATE TABLE record (id int PRIMARY KEY, singer varchar(9) NOT NULL, title varchar(9) UNIQUE, "
    "FOREIGN KEY (singer) REFERENCES singer (code) ON DELETE CASCADE);"
    "CREATE TABLE items (id int PRIMARY KEY, record int, FOREIGN KEY (record) REFERENCES record "
    "(id) ON DELETE CASCADE);"
    "CREATE TABLE lonely (id int PRIMARY KEY)";
const char* const kMusicRows =
    "INSERT INTO singer VALUES ('z', NULL), ('a', 'z'), ('b', NULL); INSERT INTO record VALUES (1, "
    "'a', 'one'), (2, 'b', 'two'), (3, 'b', 'three');"
    "INSERT INTO items VALUES (1, 1), (2, 2), (3, 3), (4, 3); INSERT INTO lonely VALUES (1)";

std::string music_in(Database& database) {
  std::string rows;
  for (const char* table : {"singer", "record", "items", "lonely"})
    rows += database.run("SELECT * FROM " + std::string(table) + " ORDER BY 1") + "\n";
  return rows;
}

// Writes a file whose tasks inherit the two databases and a destination of their source's name.
std::string many_tasks(Sandbox& box, const std::string& keys,
                       const std::string& source_keys = "table: '*'") {
  return box.write("many.yaml", "source: {uri: '" + box.source.uri() + "', " + source_keys +
                                    "}\ndestination: {uri: '" + box.destination.uri() +
                                    "', table: '{table}'}\n" + keys + "\n");
}

// One field of each report, in the order in which they were printed.
std::string per_task(const Outcome& outcome, const std::string& field = "status") {
  Strings values;
  for (const std::string& line : split(outcome.out, "\n"))
    values.push_back(json_at(line, "task") + " " + json_at(line, field));
  return join(values, ", ");
}

TEST_CASE("linked tables are refreshed together, so a parent and its children can vanish",
          "[many]") {
  Sandbox box(EACH(engines()));
  box.source.run(kMusicSchema);
  box.source.run(kMusicRows);
  box.destination.run(kMusicSchema);
  const std::string file = many_tasks(
      box,
      GENERATE("load_mode: full_refresh",
               "load_mode: upsert\nprimary_key_columns: id\nincremental_column: "
               "id\ndelete_missing: true\nmax_deleted_percent: 70\n"
               "tasks: [{source: {table: singer}, primary_key_columns: code, incremental_column: "
               "null}, {source: {table: record}, load_mode: full_refresh}]"));
  const Outcome first = box.rowlift({"run", file});
  CHECK_THAT(first, Exits(0));
  CHECK(per_task(first, "rows_inserted") == "singer 3, record 3, items 4, lonely 1");

  // Record 3 and its rows move to a new singer, and the title of a deleted record is used again.
  box.source.run(
      "INSERT INTO singer VALUES ('c', NULL); UPDATE record SET singer = 'c' WHERE id = 3; DELETE "
      "FROM singer WHERE code = 'b';"
      "INSERT INTO record VALUES (4, 'c', 'two'); INSERT INTO items VALUES (5, 4)");
  CHECK_THAT(box.rowlift({"run", file}), Exits(0));
  CHECK(music_in(box.destination) == music_in(box.source));
}

TEST_CASE("linked tables are read under one snapshot, and a failure undoes them all", "[many]") {
  Sandbox box(EACH(engines()));
  box.source.run(kMusicSchema);
  box.source.run(kMusicRows);
  box.destination.run(kMusicSchema);
  const std::string before = music_in(box.source);
  {
    Gate gate(box.source);
    Call run = box.launch({"run", many_tasks(box,
                                             "load_mode: full_refresh\ntasks: [{source: {table: "
                                             "singer, where: pass_gate() = 1}}]")});
    gate.wait_for(run);
    box.source.run(
        "INSERT INTO singer VALUES ('late', NULL); INSERT INTO record VALUES (9, 'late', 'nine'); "
        "DELETE FROM items WHERE id = 1");
    gate.open();
    CHECK_THAT(run.finish(), Exits(0));
  }
  CHECK(music_in(box.destination) == before);

  box.source.run("INSERT INTO lonely VALUES (2)");
  const Outcome failed = box.rowlift(
      {"run",
       many_tasks(box, "load_mode: full_refresh\ntasks: [{source: {table: items}, min_rows: 9}]")});
  CHECK(failed.exit_status == 1);
  CHECK(per_task(failed) == "lonely success, singer skipped, record skipped, items failed");
  CHECK(per_task(failed, "rows_inserted") == "lonely 2, singer 0, record 0, items 0");
  CHECK(music_in(box.destination) == before.substr(0, before.size() - 1) + "; 2\n");
}

TEST_CASE("ddl moves a schema to an empty database, with its foreign keys", "[many][ddl]") {
  Sandbox box(EACH(routes()));
  box.source.run(kMusicSchema);
  box.source.run(kMusicRows);
  // Two tables that refer to each other, a view, and a table that is left out.
  box.source.run(
      "ALTER TABLE singer ADD best int; UPDATE singer SET best = 1; ALTER TABLE singer ADD FOREIGN "
      "KEY (best) REFERENCES record (id);"
      "CREATE VIEW seen AS SELECT 1 AS one; CREATE TABLE tmp_scratch (id int)");
  const std::string file = many_tasks(box, "load_mode: full_refresh",
                                      "table: '" + box.source.schema() + ".*', exclude: 'tmp_*'");
  const Outcome ddl = box.rowlift({"ddl", file});
  REQUIRE_THAT(ddl, Exits(0));
  box.destination.run(ddl.out);
  CHECK(box.destination.tables() == "items; lonely; record; singer");
  CHECK_THAT(box.rowlift({"plan", file}), Exits(0, {"in one transaction", "Task:        lonely"}));

  CHECK_THAT(box.rowlift({"run", file}), Exits(0));
  CHECK(music_in(box.destination) == music_in(box.source));
  CHECK_THROWS(box.destination.run("INSERT INTO items VALUES (9, 99)"));

  // A key that was deferred is still checked.
  const Outcome orphans = box.rowlift(
      {"run",
       many_tasks(
           box,
           "load_mode: full_refresh\ntasks: [{source: {table: singer, expressions: {best: 77}}}]",
           "table: '*', exclude: 'tmp_*'")});
  CHECK_THAT(orphans, Exits(1, {"row_error"}));
  CHECK(music_in(box.destination) == music_in(box.source));
}

TEST_CASE("a failure skips only its dependants, and --select and --jobs choose and overlap",
          "[many]") {
  Sandbox box(EACH(engines()));
  for (Database* side : {&box.source, &box.destination})
    side->run(
        "CREATE TABLE a (id int); CREATE TABLE b (id int); CREATE TABLE c (id int); CREATE TABLE d "
        "(id int)");
  box.source.run(
      "INSERT INTO a VALUES (1); INSERT INTO b VALUES (1); INSERT INTO c VALUES (1); INSERT INTO d "
      "VALUES (1)");
  const std::string chain =
      "load_mode: append\ntasks:\n- {source: {table: a}, depends_on: b}\n- {source: {table: b}, "
      "depends_on: c}\n- {source: {table: d}}\n- source: {table: c";

  std::string file = many_tasks(box, chain + ", where: nonsense}");
  const Outcome failed = box.rowlift({"run", file});
  CHECK(failed.exit_status == 1);
  CHECK(per_task(failed) == "c failed, b skipped, a skipped, d success");
  CHECK(per_task(box.rowlift({"run", "--select", "a,b*", file})) == "b success, a success");
  CHECK_THAT(box.rowlift({"run", file, "--select", "e"}), Fails("usage", {"a, b, d, c"}));

  Gate gate(box.source);
  file = many_tasks(box, chain + ", where: pass_gate() = 1}");
  Call run = box.launch({"run", file, "--jobs", "3"});
  gate.wait_for(run);
  wait_until("d to overtake c",
             [&] { return box.destination.number("SELECT count(*) FROM d") == 2; });
  CHECK(box.destination.number("SELECT count(*) FROM b") == 1);
  gate.open();
  CHECK_THAT(run.finish(), Exits(0));
  CHECK(box.destination.number("SELECT count(*) FROM a") == 2);
}

TEST_CASE("a task reads what it depends on, though a foreign key links the two", "[many]") {
  Sandbox box(postgres());
  box.source.run(
      "CREATE TABLE fresh (id int); INSERT INTO fresh VALUES (1); CREATE TABLE parent (id int "
      "PRIMARY KEY); CREATE TABLE child (id int REFERENCES parent)");
  box.set_variable("URI", box.source.uri());
  box.write("chain.yaml", R"(load_mode: append
source: {uri: '${URI}'}
destination: {uri: '${URI}'}
tasks:
  - {source: {table: parent}, destination: {table: child}, depends_on: fresh}
  - {source: {table: fresh}, destination: {table: parent}}
)");
  CHECK(per_task(box.rowlift({"run", "chain.yaml"}), "rows_inserted") == "fresh 1, parent 1");
}

TEST_CASE("linked tables cannot be sharded together", "[many][shards]") {
  Sandbox box(postgres());
  box.source.run(kMusicSchema);
  box.destination.run(kMusicSchema);
  const std::string file = many_tasks(box, "load_mode: upsert\nprimary_key_columns: id");
  CHECK_THAT(box.rowlift({"run", file, "--shard", "0/2"}), Fails("usage", {"--select"}));
  CHECK_THAT(box.rowlift({"run", file, "--shard", "0/2", "--select", "record"}), Commits(""));
}

TEST_CASE("each task of a file has a state of its own", "[many][state]") {
  Sandbox box(EACH(engines()));
  for (Database* side : {&box.source, &box.destination})
    side->run("CREATE TABLE a (id int); CREATE TABLE b (id int); CREATE TABLE c (id int)");
  box.source.run("INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)");
  const std::string file = many_tasks(box,
                                      "load_mode: incremental\nincremental_column: id\ntasks: "
                                      "[{source: {table: c}, load_mode: append}]");
  REQUIRE_THAT(box.rowlift({"run", "--jobs", "3", file}), Exits(0));
  const auto watermarks = [&] {
    return per_task(box.rowlift({"state", "show", file}), "watermark");
  };

  CHECK_THAT(box.rowlift({"state", "reset", file}), Exits(2, {"--select", "--all"}));
  CHECK_THAT(box.rowlift({"state", "set", file, "5"}), Exits(2, {"--select", "--all"}));
  CHECK(watermarks() == "a 1, b 2");
  CHECK_THAT(box.rowlift({"state", "set", "--select", "b", file, "5"}), Exits(0));
  CHECK(watermarks() == "a 1, b 5");
  CHECK_THAT(box.rowlift({"state", "reset", "--all", file}), Exits(0));
  CHECK(watermarks() == "a null, b null");
}

}  // namespace
}  // namespace rowlift::test
