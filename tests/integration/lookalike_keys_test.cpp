// Keys that differ at the source, are one at the destination, and arrive in different runs.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

std::string exact_text(const Database& database) {
  const bool is_mariadb = database.server().is_mariadb();
  return "varchar(9) COLLATE " +
         database.pick("\"C\"", is_mariadb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin");
}

// Blind to case and accents, and on MySQL to trailing spaces.
std::string blind_text(Database& database) {
  if (!database.is_postgres()) return "varchar(9) COLLATE utf8mb4_general_ci";
  database.run(
      "CREATE COLLATION IF NOT EXISTS blind (provider = icu, locale = 'und-u-ks-level1', "
      "deterministic = false)");
  return "varchar(9) COLLATE blind";
}

void create_with_blind_key(Sandbox& box, const std::string& constraint = " PRIMARY KEY") {
  const std::string others = ", name varchar(9), stamp int";
  box.create("id " + exact_text(box.source) + " PRIMARY KEY" + others,
             "id " + blind_text(box.destination) + constraint + others);
}

Task keyed_by_stamp(const std::string& mode) {
  const Task task = Task(mode).with("incremental_column", "stamp");
  return mode == "incremental" ? task.with("primary_key_columns", "id") : task;
}

TEST_CASE("a key that only looks like a stored one takes nothing from its row", "[lookalikes]") {
  Sandbox box(EACH(routes()));
  const std::string mode = GENERATE("upsert", "incremental", "historical_upsert");
  CAPTURE(mode);
  create_with_blind_key(box, mode == "historical_upsert" ? "" : " PRIMARY KEY");
  const Task task = keyed_by_stamp(mode);
  box.source.insert("('aB3x', 'first', 1), ('e', 'first', 2), ('z', 'first', 100000)");
  REQUIRE_THAT(box.run(task), Commits());

  box.source.insert("('Ab3X', 'other', 200000)");
  CHECK_THAT(box.run(task), Fails("row_error", {"Ab3X", "takes the two"}));
  box.source.insert("('é', 'other', 200000)");
  if (!box.destination.is_postgres()) box.source.insert("('z ', 'other', 200000)");
  CHECK(box.run(task.skipping())["rows_failed"] == box.destination.pick("2", "3"));
  CHECK(box.destination.rows("id, name") == "aB3x|first; e|first; z|first");
}

TEST_CASE("a lookalike key is refused however the read is narrowed", "[lookalikes]") {
  Sandbox box(GENERATE(Route{postgres(), mariadb()}, Route{mysql(), postgres()}));
  create_with_blind_key(box);
  box.destination.insert("('aB3x', 'first', 1)");
  box.source.insert("('aB3x', 'first', 1), ('Ab3X', 'other', 2)");
  const std::string all = "SELECT id, name, stamp FROM items";

  for (const Task& task :
       {upsert().with("source.where", "stamp = 2"),
        upsert().query(all + " WHERE stamp = ${DAY:-2}"),
        upsert().query(all + " WHERE stamp = 2 AND now() > '2000-01-01'"),
        upsert().with("commit_every_rows", "1"), upsert().with("delete_missing", "true"),
        upsert().query(all + " WHERE stamp > :watermark").with("incremental_column", "stamp")}) {
    CAPTURE(task.yaml());
    CHECK_THAT(box.run(task), Fails("row_error", {"Ab3X"}));
    CHECK(box.destination.rows() == "aB3x|first|1");
  }

  // The row that owns the key may itself be rejected on its way.
  box.source.run("ALTER TABLE items " +
                 box.source.pick("ALTER name TYPE text", "MODIFY name text") +
                 "; UPDATE items SET name = 'far too long' WHERE stamp = 1");
  CHECK_THAT(box.run(upsert().skipping()), Commits("read 2, failed 2"));
  CHECK(box.destination.rows() == "aB3x|first|1");
}

TEST_CASE("a key that the source spells anew takes that spelling", "[lookalikes]") {
  Sandbox box(EACH(routes()));
  const std::string mode = GENERATE("upsert", "historical_upsert");
  const bool keeps_history = mode == "historical_upsert";
  CAPTURE(mode);
  create_with_blind_key(box, keeps_history ? "" : " PRIMARY KEY");
  const Task task = keyed_by_stamp(mode);
  box.source.insert("('a', 'old', 1), ('b', 'old', 1), ('c', 'old', 1)");
  REQUIRE_THAT(box.run(task), Commits());

  box.source.replace("('A', 'old', 1), ('B', 'new', 1), ('c', 'old', 1)");
  CHECK_THAT(box.run(task),
             Commits(keeps_history ? "read 3, inserted 1, updated 1, unchanged 1, expired 1"
                                   : "read 3, updated 2, unchanged 1"));
  CHECK(box.destination.rows("id, name") ==
        (keeps_history ? "A|old; B|new; b|old; c|old" : "A|old; B|new; c|old"));
  CHECK_THAT(box.verify(task), Exits(0));
}

TEST_CASE("many keys take a new spelling at once, in a table of keys alone", "[lookalikes]") {
  Sandbox box(EACH(engines()));
  box.create("id " + exact_text(box.source), "id " + blind_text(box.destination) + " PRIMARY KEY");
  box.destination.generate(600, "concat('k', n)");
  box.source.generate(600, "concat('K', n)");

  CHECK_THAT(box.run(upsert()), Commits("read 600, updated 600"));
  CHECK(box.destination.count("ascii(id) = ascii('K')") == 600);
}

TEST_CASE("a key's new spelling changes no other table", "[lookalikes]") {
  Sandbox box(EACH(engines()));
  create_with_blind_key(box);
  box.destination.run("CREATE TABLE children (parent " + blind_text(box.destination) +
                      ", FOREIGN KEY (parent) REFERENCES items (id) ON UPDATE SET NULL)");
  box.destination.insert("('a', 'old', 1)");
  box.destination.run("INSERT INTO children VALUES ('a')");
  box.source.insert("('A', 'new', 1)");

  if (box.destination.is_postgres()) {
    CHECK_THAT(box.run(upsert()), Fails("row_error", {"children"}));
  } else {
    CHECK_THAT(box.run(upsert()), Commits("read 1, updated 1"));
    CHECK(box.destination.rows() == "A|new|1");
  }
  CHECK(box.destination.run("SELECT * FROM children") == "a");
}

TEST_CASE("a transform inside the database guards a citext key", "[lookalikes][transform]") {
  Sandbox box(postgres());
  box.source.create("id text PRIMARY KEY, name text, stamp int");
  box.source.run(
      "CREATE EXTENSION citext; CREATE TABLE copy (id citext PRIMARY KEY, name text, "
      "stamp int)");
  const Task task = keyed_by_stamp("upsert").transform("SELECT * FROM items", "copy").in_database();
  box.source.insert("('aB3x', 'first', 1), ('z', 'first', 100000)");
  REQUIRE_THAT(box.run(task), Commits());

  box.source.insert("('Ab3X', 'other', 200000)");
  CHECK_THAT(box.run(task), Fails("row_error", {"Ab3X"}));
  box.source.run("DELETE FROM items WHERE stamp = 1");
  CHECK_THAT(box.run(task), Commits());
  CHECK(box.source.run("SELECT id, name FROM copy ORDER BY id") == "Ab3X|other; z|first");
}

TEST_CASE("keys that a conversion makes one do not share a row", "[lookalikes]") {
  Sandbox box(EACH(routes()));
  const std::string seconds = box.destination.pick("timestamp(0)", "datetime");
  for (const Strings& keys :
       {Strings{"$datetime", seconds, "2024-01-01 00:00:00.1", "2024-01-01 00:00:00"},
        {"varchar(9)", "int", "01", "1"},
        {"varchar(9)", "char(9)", "a", "a "}}) {
    CAPTURE(keys[0]);
    box.create("id " + keys[0] + ", name text, day int",
               "id " + keys[1] + " PRIMARY KEY, name text, day int");
    const auto load = [&](const char* day) {
      return box.run(upsert().with("source.where", std::string("day = ") + day));
    };
    box.source.insert("('" + keys[2] + "', 'first', 1)");
    REQUIRE_THAT(load("1"), Commits());
    box.source.run("UPDATE items SET name = 'changed'");
    CHECK_THAT(load("1"), Commits("read 1, updated 1"));

    box.source.insert("('" + keys[3] + "', 'other', 2)");
    CHECK_THAT(load("2"), Fails("row_error", {"takes the two"}));
    CHECK(box.destination.rows("name") == "changed");
  }
}

}  // namespace
}  // namespace rowlift::test
