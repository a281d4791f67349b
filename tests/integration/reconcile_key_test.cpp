// full_refresh with reconcile: true, which must end as a plain refresh does.

#include <algorithm>
#include <random>

#include "harness/gate.h"
#include "harness/sandbox.h"
#include "harness/seed.h"

namespace rowlift::test {
namespace {

Task reconcile() { return full_refresh().with("reconcile", "true"); }

void refer_to_items(Database& database) {
  database.run(
      "CREATE TABLE children (parent int, FOREIGN KEY (parent) REFERENCES items (id) ON DELETE "
      "CASCADE); INSERT INTO children SELECT id FROM items");
}

TEST_CASE("reconcile writes only the rows that differ", "[reconcile]") {
  Sandbox box(EACH(routes()));
  const bool has_key = GENERATE(true, false);
  box.create(std::string(has_key ? "id int PRIMARY KEY" : "id int") + ", name varchar(9)");
  box.source.insert("(1, 'a'), (2, 'b'), (3, NULL), (4, 'd')");
  REQUIRE_THAT(box.run(reconcile()), Commits("read 4, inserted 4"));
  CHECK_THAT(box.run(reconcile()), Commits("read 4, unchanged 4"));

  box.source.run("UPDATE items SET id = 5 WHERE id = 4");
  box.destination.run("UPDATE items SET name = 'B' WHERE id = 2");
  box.destination.on_insert("NEW.id IN (1, 3)",
                            box.destination.pick("RAISE 'rewritten'", "SIGNAL SQLSTATE '45000'"));
  CHECK_THAT(box.run(reconcile()),
             Commits(has_key ? "read 4, inserted 1, updated 1, unchanged 2, deleted 1"
                             : "read 4, inserted 2, unchanged 2, deleted 2"));
  CHECK(box.destination.rows() == "1|a; 2|b; 3|NULL; 5|d");
}

TEST_CASE("reconcile ends as a plain refresh does, whatever either table held",
          "[reconcile][model]") {
  Sandbox box(EACH(routes()));
  std::mt19937 random(test_seed());
  const auto one_of = [&](const Strings& values) { return values[random() % values.size()]; };
  for (const std::string key : {" PRIMARY KEY", ""}) {
    box.create("id varchar(9), place int, name varchar(3)",
               "id varchar(9)" + key + ", place int" + (key.empty() ? "" : " UNIQUE") +
                   ", name varchar(3), note varchar(9), grade decimal(3,1) DEFAULT 2, area text "
                   "DEFAULT (lower('EU')), "
                   "loaded $datetime DEFAULT CURRENT_TIMESTAMP(6)");
    for (int round = 0; round < 6; ++round) {
      Strings rows = {"('kept', 99, 'x')"};
      const unsigned shift = random() % 2;
      for (unsigned at = 0; at < 6; ++at) {
        const std::string id = (at < 2 ? one_of({"jose", "José"}) : "n") + std::to_string(at);
        const std::string row = "('" + id + "', " + std::to_string(at < 3 ? at : at + shift) +
                                ", " + one_of({"'x'", "'x'", "'x '", "NULL"}) + ")";
        for (size_t copies = key.empty()        ? random() % 3
                             : random() % 5 > 0 ? 1
                                                : 0;
             copies > 0; --copies)
          rows.push_back(row);
      }
      const std::string tampering =
          "UPDATE items SET " +
          one_of({"note = 'own'", "grade = 3", "area = 'own'", "name = 'own'"}) +
          " WHERE place = " + std::to_string(random() % 6);
      INFO(key << join(rows, ", ") << tampering);
      box.source.replace(join(rows, ", "));
      box.destination.run(tampering);

      REQUIRE_THAT(box.run(reconcile()), Commits());
      REQUIRE(box.destination.rows("place, id, name") == box.source.rows("place, id, name"));
      CHECK(box.destination.count("note IS NOT NULL OR grade <> 2 OR area <> 'eu'") == 0);
      CHECK(box.run(reconcile())["rows_sent"] == "0");
    }
  }
}

TEST_CASE("reconcile refuses a repeated key, and spares a rejected row's stored one",
          "[reconcile][skip]") {
  Sandbox box(EACH(routes()));
  box.create("id int, name varchar(9)",
             "id int PRIMARY KEY, name varchar(3) CHECK (name <> 'bad')");
  box.destination.insert("(1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e')");
  box.source.insert("(1, 'a'), (1, 'a')");
  CHECK_THAT(box.run(reconcile()), Fails("row_error"));

  box.source.replace("(1, 'a'), (2, 'too long'), (3, 'bad'), (4, 'new'), (6, 'f')");
  CHECK_THAT(box.run(reconcile().skipping()),
             Commits("read 5, inserted 1, updated 1, unchanged 1, deleted 1, failed 2"));
  CHECK(box.destination.rows() == "1|a; 2|b; 3|c; 4|new; 6|f");
}

TEST_CASE("reconcile keeps to its slice", "[reconcile]") {
  Sandbox box(EACH(engines()));
  box.create("id int PRIMARY KEY, tenant varchar(9)");
  box.source.insert("(1, 'a'), (2, 'a')");
  box.destination.insert("(1, 'a'), (3, 'a'), (4, 'b')");

  CHECK_THAT(box.run(reconcile().with("destination.where", "tenant = 'a'")),
             Commits("read 2, inserted 1, unchanged 1, deleted 1"));
  CHECK(box.destination.rows() == "1|a; 2|a; 4|b");
}

TEST_CASE("readers see the old rows while reconcile runs, and do not wait", "[reconcile]") {
  Sandbox box(EACH(engines()));
  box.create("id int PRIMARY KEY, name text");
  box.source.insert("(1, 'new')");
  box.destination.insert("(1, 'old'), (2, 'gone')");
  Gate gate(box.destination, "NEW.id = 1");
  Call run = box.start(reconcile());
  gate.wait_for(run);

  CHECK(box.destination.rows() == "1|old; 2|gone");
  gate.open();
  CHECK_THAT(run.finish(), Commits("read 1, updated 1, deleted 1"));
}

TEST_CASE("unique values of a referenced table may shift and trade places", "[reconcile]") {
  Sandbox box(EACH(engines()));
  const auto [columns, change] = GENERATE(table<std::string, std::string>(
      {{"pos int UNIQUE, name varchar(9)", "pos = pos + 1"},
       {"pos int NOT NULL UNIQUE, name varchar(9)", "pos = 41 - pos"},
       {"pos int NOT NULL UNIQUE CHECK (pos <= 40), name varchar(9)", "pos = 41 - pos"},
       // No value can stand in, so the order must do.
       {"pos int NOT NULL UNIQUE CHECK (pos BETWEEN 1 AND 41), name varchar(9)", "pos = pos + 1"},
       {"pos int, name varchar(9) NOT NULL UNIQUE CHECK (name LIKE '%@%')",
        "name = CONCAT(41 - pos, '@')"}}));
  CAPTURE(columns, change);
  box.create("id int, pos int, name varchar(9)", "id int PRIMARY KEY, " + columns);
  for (Database* side : {&box.source, &box.destination}) side->generate(40, "n, n, CONCAT(n, '@')");
  refer_to_items(box.destination);
  box.source.run("UPDATE items SET " + change);

  CHECK_THAT(box.run(GENERATE(full_refresh(), reconcile().with("compare_first", "always"))),
             Commits("read 40, updated 40"));
  CHECK(box.destination.rows() == box.source.rows());
  CHECK(box.destination.number("SELECT count(*) FROM children") == 40);
}

TEST_CASE("only the unique values that change make way, UUIDs too", "[reconcile]") {
  Sandbox box(GENERATE(postgres(), mariadb()));
  box.create(
      "id int PRIMARY KEY, pos int NOT NULL UNIQUE CHECK (pos BETWEEN 1 AND 2), code uuid NOT NULL "
      "UNIQUE");
  const std::string first = "'6ccd780c-baba-4026-9564-5b8c656024db'";
  const std::string second = "'7ccd780c-baba-4026-9564-5b8c656024db'";
  box.destination.insert("(1, 1, " + first + "), (2, 2, " + second + ")");
  refer_to_items(box.destination);
  box.source.insert("(1, 1, " + second + "), (2, 2, " + first + ")");

  CHECK_THAT(box.run(full_refresh()), Commits("read 2, updated 2"));
  CHECK(box.destination.rows() == box.source.rows());
}

TEST_CASE("reconcile leaves what a trigger makes of a row, seen by the user or not",
          "[reconcile]") {
  Sandbox box(EACH(engines(Family::mysql)));
  box.create("id int PRIMARY KEY, name varchar(9)");
  box.destination.on_insert("TRUE", "SET NEW.name = 'masked'");
  box.source.insert("(1, 'secret')");
  const User loader = box.destination.create_user();
  box.destination.grant("SELECT, INSERT, UPDATE, DELETE", "*", loader);

  for (int night = 0; night < 2; ++night) {
    CHECK_THAT(box.run(reconcile().with("destination.uri", box.destination.uri(loader))),
               Commits());
    CHECK(box.destination.rows() == "1|masked");
  }
}

TEST_CASE("a tree's new row may take a place that its siblings give up", "[reconcile]") {
  Sandbox box(EACH(engines()));
  box.create(
      "id int, boss int, pos int",
      "id int PRIMARY KEY, boss int, pos int NOT NULL, UNIQUE (boss, pos), FOREIGN KEY (boss) "
      "REFERENCES items (id)");
  box.destination.insert("(1, NULL, 1), (2, 1, 1), (3, 1, 2), (4, 3, 1)");
  // Row 3 leaves too, but only once row 4 has moved.
  box.source.insert("(1, NULL, 1), (2, 1, 2), (4, 5, 1), (5, 1, 1)");

  CHECK_THAT(box.run(reconcile()),
             Commits("read 4, inserted 1, updated 2, unchanged 1, deleted 1"));
  CHECK(box.destination.rows() == box.source.rows());
}

TEST_CASE("no stand-in outlasts a refresh that rejects a row", "[reconcile][skip]") {
  Sandbox box(EACH(engines()));
  box.create("id int, pos int", "id int PRIMARY KEY, pos int UNIQUE CHECK (pos <> 7)");
  box.destination.insert("(1, 1), (2, 2), (3, 3), (4, 5)");
  refer_to_items(box.destination);
  box.source.insert("(1, 2), (2, 3), (3, 4), (4, 7)");

  CHECK_THAT(box.run(reconcile().skipping()), Commits("read 4, updated 3, failed 1"));
  CHECK(box.destination.rows() == "1|2; 2|3; 3|4; 4|5");
}

}  // namespace
}  // namespace rowlift::test
