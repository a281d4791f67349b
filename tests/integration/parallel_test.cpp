// source.parallel: several connections read one PostgreSQL table.

#include "harness/gate.h"
#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

Task in_parallel(const Task& task) { return task.with("source.parallel", "4"); }

TEST_CASE("a parallel read delivers every row once, in every mode", "[parallel]") {
  Sandbox box(GENERATE(Route{postgres(), postgres()}, Route{postgres(), mariadb()}));
  box.source.create("id int, name varchar(200)");
  box.source.generate(20000, "n, repeat('x', n % 200)");

  for (const std::string& mode : modes()) {
    CAPTURE(mode);
    box.destination.create(id_column(mode) + ", name varchar(200)");
    CHECK_THAT(box.run(in_parallel(Task(mode)).with("source.where", "id % 2 = 0 OR id = 1")),
               Commits("read 10001, inserted 10001"));
    CHECK(box.destination.number(
              "SELECT count(DISTINCT id) FROM items WHERE name = repeat('x', id % 200)") == 10001);
  }
  CHECK(box.state("show", incremental())["watermark"] == "20000");
}

TEST_CASE("a parallel read takes tables that cannot be sliced", "[parallel]") {
  Sandbox box(postgres());
  box.create("id int");
  box.source.run(
      "CREATE TABLE tiny AS SELECT 1 AS id; CREATE VIEW front AS SELECT * FROM tiny;"
      "CREATE TABLE split (id int) PARTITION BY LIST (id); CREATE TABLE rest PARTITION OF split "
      "DEFAULT;"
      "INSERT INTO split SELECT generate_series(1, 5000)");

  for (const std::string table : {"items", "tiny", "front", "split"}) {
    CAPTURE(table);
    CHECK_THAT(box.run(in_parallel(full_refresh()).with("source.table", table)), Commits());
    CHECK(box.destination.count() == box.source.number("SELECT count(*) FROM " + table));
  }
}

TEST_CASE("the connections of a parallel read share one snapshot", "[parallel][snapshot]") {
  Sandbox box(postgres());
  box.create("id int, name text");
  box.source.generate(50000, "n, 'before'");
  Gate gate(box.source);
  Call run =
      box.start(in_parallel(append()).with("source.where", "id % 5000 <> 1 OR pass_gate() = 1"));
  gate.wait_for(run);

  box.source.run("UPDATE items SET name = 'after'");
  gate.open();
  CHECK_THAT(run.finish(), Commits("read 50000, inserted 50000"));
  CHECK(box.destination.count("name = 'before'") == 50000);
}

TEST_CASE("an error on one connection fails the whole parallel read", "[parallel]") {
  Sandbox box(postgres());
  box.create("id int");
  box.source.generate(50000, "n");

  CHECK_THAT(box.run(in_parallel(append()).with("source.where", "1 / (id - 40000) < 5")),
             Fails("query_failed", {"division"}));
  CHECK(box.destination.count() == 0);
}

}  // namespace
}  // namespace rowlift::test
