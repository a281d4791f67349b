// Which columns are read, and where each one lands.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

TEST_CASE("columns match by name, whatever their order and letter case", "[columns]") {
  Sandbox box(EACH(routes()));
  box.create(R"("Name" varchar(9), "ID" int)", "id int PRIMARY KEY, name varchar(9)");
  box.source.insert("('a', 1)");

  CHECK_THAT(box.run(upsert()), Commits("read 1, inserted 1"));
  CHECK(box.destination.rows() == "1|a");
}

TEST_CASE("an exact name wins, and an ambiguous one is refused", "[columns]") {
  Sandbox box(postgres());
  box.create(R"(name text, "Name" text)", R"("Name" text, name text)");
  box.source.insert("('lower', 'capital')");

  CHECK_THAT(box.run(append()), Commits());
  CHECK(box.run(append().query(R"(SELECT 'x' AS "NAME")")).exit_status == 1);
  CHECK(box.destination.rows() == "capital|lower");
}

TEST_CASE("column_map renames, with keys named as in the destination", "[columns]") {
  Sandbox box(EACH(routes()));
  box.create("code int, a varchar(9), b varchar(9)",
             "id int PRIMARY KEY, a varchar(9), b varchar(9)");
  box.source.insert("(1, 'from a', 'from b')");
  const Task task =
      upsert().with("column_map", "{code: id, a: b, b: a}").with("incremental_column", "code");

  CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));
  CHECK(box.destination.rows() == "1|from b|from a");
  CHECK_THAT(box.run(task.with("column_map", "{code: id, absent: a}")),
             Fails("column_not_found", {"absent"}));
}

TEST_CASE("columns and where narrow the read", "[columns]") {
  Sandbox box(EACH(routes()));
  box.create("id int, name varchar(9), secret int",
             "id int, name varchar(9), secret int DEFAULT 7");
  box.source.insert("(1, 'a%', 1), (2, 'b?', 2)");

  CHECK_THAT(
      box.run(append().with("source.columns", "[name, id]").with("source.where", "name = 'b?'")),
      Commits("read 1, inserted 1"));
  CHECK(box.destination.rows() == "2|b?|7");
}

TEST_CASE("a query may join and aggregate", "[columns]") {
  Sandbox box(EACH(routes()));
  box.create("id int, amount decimal(6,2)",
             "id int, total decimal(12,2), orders int, label varchar(9), note varchar(9)");
  box.source.insert("(1, 1.25), (1, 2.50), (2, 4.00)");

  const Outcome outcome = box.run(append().query(
      "SELECT id, sum(a.amount) AS total, count(*) AS orders, 'a;b' AS label, NULL AS note FROM "
      "items a JOIN (SELECT DISTINCT id FROM items) b USING (id) GROUP BY id"));
  CHECK_THAT(outcome, Commits("read 2, inserted 2"));
  CHECK(outcome["task_type"] == "sql_extract_load");
  CHECK(box.destination.rows() == "1|3.75|2|a;b|NULL; 2|4.00|1|a;b|NULL");
}

TEST_CASE("drift stops the run and offers the ALTER TABLE", "[columns][drift]") {
  Sandbox box(EACH(routes()));
  box.create("id int, added decimal(6,2)", "id int");
  box.source.insert("(1, 1.25)");
  box.destination.insert("(9)");

  const Outcome refused = box.run(full_refresh());
  REQUIRE_THAT(refused, Fails("schema_drift", {"ALTER TABLE", "added"}));
  CHECK(box.destination.rows() == "9");

  CHECK_THAT(box.run(full_refresh().with("on_schema_drift", "ignore")),
             Commits() && WarnsOnce("added"));
  CHECK(box.destination.rows() == "1");

  const std::string advice = refused["error/message"] + "\n" + refused["error/hint"];
  const size_t start = advice.find("ALTER TABLE");
  box.destination.run(advice.substr(start, advice.find_first_of(";\n", start) - start));
  CHECK_THAT(box.run(full_refresh()), Commits());
  CHECK(box.destination.rows() == "1|1.25");
}

TEST_CASE("awkward names load in every mode", "[columns]") {
  Sandbox box(EACH(routes()));
  const std::string table = R"("Order Items")";
  const std::string others = R"(, "select" varchar(9), "a""b" int, "c`d %s" int))";
  box.source.run("CREATE TABLE " + table + R"( ("itemId" int)" + others);
  box.source.run("INSERT INTO " + table + " VALUES (1, 'x', 2, 3)");

  for (const std::string& mode : modes()) {
    CAPTURE(mode);
    box.destination.run("DROP TABLE IF EXISTS " + table + "; CREATE TABLE " + table + " (" +
                        replace_all(id_column(mode), "id ", R"("itemId" )") + others);
    Task task =
        Task(mode).with("source.table", "Order Items").with("destination.table", "Order Items");
    if (mode == "upsert") task = task.with("primary_key_columns", "itemId");
    if (mode == "incremental") task = task.with("incremental_column", "a\"b");
    if (mode == "historical_upsert") {
      task =
          task.with("natural_key_columns", "itemId").with("tracked_columns", R"([select, 'a"b'])");
    }
    CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));
    CHECK(box.destination.run(R"(SELECT "itemId", "select", "a""b", "c`d %s" FROM )" + table) ==
          "1|x|2|3");
  }
}

TEST_CASE("names of the greatest length load", "[columns]") {
  Sandbox box(EACH(routes()));
  const std::string name(63, 'n');
  box.source.create("id int, " + name + " int");
  box.source.insert("(1, 2)");
  box.destination.run("CREATE TABLE " + name + " (id int PRIMARY KEY, " + name + " int)");

  CHECK_THAT(box.run(upsert()
                         .with("name", std::string(120, 't'))
                         .with("destination.table", name)
                         .with("incremental_column", name)),
             Commits("read 1, inserted 1"));
}

TEST_CASE("an invisible column is copied", "[columns]") {
  Sandbox box(EACH(engines(Family::mysql)));
  box.create("id int, hidden int INVISIBLE");
  box.source.run("INSERT INTO items (id, hidden) VALUES (1, 2)");

  CHECK_THAT(box.run(append()), Commits());
  CHECK(box.destination.rows("id, hidden") == "1|2");
}

}  // namespace
}  // namespace rowlift::test
