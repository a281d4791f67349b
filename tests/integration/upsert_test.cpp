#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

TEST_CASE("upsert overwrites, inserts and deletes nothing", "[upsert]") {
  Sandbox box(EACH(routes()));
  box.create("id int PRIMARY KEY, name varchar(20)");
  box.destination.insert("(1, 'same'), (2, 'old'), (3, NULL), (4, 'gone'), (5, 'kept'), (6, NULL)");
  box.source.insert("(1, 'same'), (2, 'new'), (3, 'set'), (4, NULL), (6, NULL), (7, 'added')");

  CHECK_THAT(box.run(upsert()), Commits("read 6, inserted 1, updated 3, unchanged 2"));
  CHECK(box.destination.rows() == "1|same; 2|new; 3|set; 4|NULL; 5|kept; 6|NULL; 7|added");
  CHECK_THAT(box.run(upsert()), Commits("read 6, unchanged 6"));
  CHECK(box.destination.tables() == "items");
}

TEST_CASE("a stored key is found at either end of the keys that are read", "[upsert]") {
  Sandbox box(EACH(engines()));
  box.create("id bigint PRIMARY KEY, name varchar(20)");
  box.destination.insert("(-10, 'old'), (9007199254740993, 'old')");
  const auto load = [&](const std::string& rows) {
    box.source.run("DELETE FROM items");
    box.source.insert(rows);
    return box.run(upsert());
  };

  CHECK_THAT(load("(-9, 'a'), (9007199254740992, 'a')"), Commits("read 2, inserted 2"));
  CHECK_THAT(load("(-11, 'b'), (-10, 'b')"), Commits("read 2, inserted 1, updated 1"));
  CHECK_THAT(load("(9007199254740993, 'c'), (9007199254740994, 'c')"),
             Commits("read 2, inserted 1, updated 1"));
  CHECK(box.destination.rows() ==
        "-11|b; -10|b; -9|a; 9007199254740992|a; 9007199254740993|c; 9007199254740994|c");
}

TEST_CASE("an unchanged row is not rewritten", "[upsert]") {
  Sandbox box(EACH(routes()));
  box.create("id int PRIMARY KEY, name varchar(20)");
  box.destination.insert("(1, 'same'), (2, 'old')");
  box.source.insert("(1, 'same'), (2, 'new')");
  const std::string note = "INSERT INTO touched VALUES (NEW.id)";
  const std::string trigger = "CREATE TRIGGER note BEFORE UPDATE ON items FOR EACH ROW ";
  box.destination.run("CREATE TABLE touched (id int)");
  box.destination.run(box.destination.pick(
      "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN " + note +
          "; RETURN NEW; END $$; " + trigger + "EXECUTE FUNCTION note()",
      trigger + note));

  CHECK_THAT(box.run(upsert()), Commits("read 2, updated 1, unchanged 1"));
  CHECK(box.destination.run("SELECT * FROM touched") == "2");
}

TEST_CASE("values compare byte for byte", "[upsert]") {
  Sandbox box(EACH(routes()));
  box.create("id int PRIMARY KEY, name text");
  box.destination.insert(
      "(1, 'a'), (2, 'a'), (3, 'a'), (4, ''), (5, '😀'), (6, repeat('x', 2000) || 'a')");
  box.source.insert(
      "(1, 'A'), (2, 'a '), (3, 'á'), (4, NULL), (5, '😁'), (6, repeat('x', 2000) || 'b')");

  CHECK_THAT(box.run(upsert()), Commits("read 6, updated 6"));
  CHECK(box.destination.rows() == box.source.rows());
}

TEST_CASE("values that PostgreSQL calls equal, or cannot compare, still differ", "[upsert]") {
  Sandbox box(postgres());
  for (const Strings& change : {Strings{"numeric", "1.0", "1.00"},
                                {"interval", "1 mon", "30 days"},
                                {"float8", "0", "-0"},
                                {"box", "(2,2),(0,0)", "(4,1),(0,0)"},
                                {"json", "[1]", "[2]"},
                                {"xml", "<a/>", "<b/>"},
                                {"point", "(1,1)", "(1,2)"}}) {
    box.create("id int PRIMARY KEY, payload " + change[0]);
    box.destination.insert("(1, '" + change[1] + "')");
    box.source.insert("(1, '" + change[2] + "')");
    CHECK_THAT(box.run(upsert()), Commits("read 1, updated 1"));
    CHECK(box.destination.rows() == "1|" + change[2]);
  }
}

TEST_CASE("with only key columns, upsert inserts what is missing", "[upsert]") {
  Sandbox box(EACH(routes()));
  box.create("id int, tag varchar(9), PRIMARY KEY (tag, id)");
  box.destination.insert("(1, 'a'), (2, 'b')");
  box.source.insert("(1, 'a'), (1, 'b')");

  CHECK_THAT(box.run(upsert().with("primary_key_columns", "[id, tag]")),
             Commits("read 2, inserted 1, unchanged 1"));
  CHECK(box.destination.rows("id, tag") == "1|a; 1|b; 2|b");
}

TEST_CASE("of rows that repeat a key, the last read wins", "[upsert]") {
  Sandbox box(EACH(routes()));
  box.create("id int, name varchar(20)", "id int PRIMARY KEY, name varchar(20)");
  box.source.insert("(1, 'x'), (1, 'y')");

  CHECK_THAT(box.run(upsert().with("batch_size", GENERATE("1", "100"))),
             Commits("read 2, inserted 1, deduplicated 1"));
  CHECK(box.destination.rows() == "1|y");
}

TEST_CASE("of rows that repeat a key, the greatest incremental_column wins", "[upsert]") {
  Sandbox box(EACH(routes()));
  box.create("id int, name varchar(20), version int",
             "id int PRIMARY KEY, name varchar(20), version int");
  box.source.insert(
      "(1, 'newest', 10), (1, 'older', 9), (1, 'unknown', NULL), (2, 'first', 5), (2, 'last', 5)");

  CHECK_THAT(box.run(upsert().with("incremental_column", "version")),
             Commits("read 5, inserted 2, deduplicated 3"));
  CHECK(box.destination.rows() == "1|newest|10; 2|last|5");
}

TEST_CASE("a NULL key is a row error", "[upsert]") {
  Sandbox box(EACH(routes()));
  box.create("code int UNIQUE, name varchar(20)");
  box.source.insert("(1, 'a'), (NULL, 'b')");
  const Task task = upsert().with("primary_key_columns", "code");

  CHECK_THAT(box.run(task), Fails("row_error", {"code", "NULL"}));
  CHECK_THAT(box.run(task.skipping()), Commits("read 2, inserted 1, failed 1"));
  CHECK(box.destination.rows() == "1|a");
}

TEST_CASE("a collision on another unique index overwrites nothing", "[upsert]") {
  Sandbox box(EACH(routes()));
  box.create("id int, name varchar(20), amount int",
             "id int PRIMARY KEY, name varchar(20) UNIQUE, amount int");
  box.destination.insert("(1, 'taken', 10)");
  box.source.insert("(4242, 'taken', 20)");

  CHECK_THAT(box.run(upsert()), Fails("row_error", {"4242"}));
  CHECK(box.destination.rows() == "1|taken|10");
}

TEST_CASE("two keys that the destination takes for one are a row error", "[upsert]") {
  Sandbox box(EACH(routes()));
  const std::string folding = box.destination.pick("text COLLATE folded", "varchar(9)");
  if (box.destination.is_postgres()) {
    box.destination.run(
        "CREATE COLLATION folded (provider = icu, locale = 'und-u-ks-level2', deterministic = "
        "false)");
  }

  SECTION("by letter case") {
    box.create("id varchar(9), amount int", "id " + folding + " PRIMARY KEY, amount int");
    box.source.insert("('a', 1), ('A', 2)");
  }
  SECTION("by rounding a decimal") {
    box.create("id decimal(5,2), amount int", "id decimal(3,1) PRIMARY KEY, amount int");
    box.source.insert("(1.01, 1), (1.02, 2)");
  }
  SECTION("by rounding a time") {
    box.create(
        "id $datetime, amount int",
        "id " + box.destination.pick("timestamp(0)", "datetime") + " PRIMARY KEY, amount int");
    box.source.insert("('2024-01-01 00:00:00.1', 1), ('2024-01-01 00:00:00.2', 2)");
  }
  CHECK_THAT(box.run(upsert().with("on_precision_loss", "round")), Fails("row_error"));
  CHECK(box.destination.count() == 0);
}

TEST_CASE("keys that the destination tells apart stay apart", "[upsert]") {
  Sandbox box(EACH(routes()));
  const bool is_mariadb = box.destination.server().is_mariadb();
  const std::string collation =
      box.destination.pick("\"C\"", is_mariadb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin");
  box.create("id text", "id varchar(700) COLLATE " + collation + " PRIMARY KEY");
  box.source.insert(
      "('a'), ('A'), ('a '), ('á'), ('😀'), ('😁'), (repeat('😀', 600) || 'a'), (repeat('😀', 600) || "
      "'b')");

  CHECK_THAT(box.run(upsert()), Commits("read 8, inserted 8"));
  CHECK_THAT(box.run(upsert()), Commits("read 8, unchanged 8"));
}

TEST_CASE("upsert leaves the columns that the source lacks", "[upsert]") {
  Sandbox box(EACH(routes()));
  box.create("id int, name varchar(20)",
             "id int PRIMARY KEY, name varchar(20), note varchar(9) NOT NULL DEFAULT 'fresh'");
  box.destination.insert("(1, 'old', 'mine')");
  box.source.insert("(1, 'new'), (2, 'new')");

  CHECK_THAT(box.run(upsert()), Commits("read 2, inserted 1, updated 1"));
  CHECK(box.destination.rows() == "1|new|mine; 2|new|fresh");
}

TEST_CASE("upsert spends no sequence values on rows that exist", "[upsert]") {
  Sandbox box(postgres());
  box.create("id int, name text", "id int PRIMARY KEY, name text, line serial");
  box.source.insert("(1, 'a'), (2, 'b')");

  CHECK_THAT(box.run(upsert()), Commits());
  box.source.run("UPDATE items SET name = 'changed'");
  CHECK_THAT(box.run(upsert()), Commits("read 2, updated 2"));
  CHECK(box.destination.run("SELECT last_value FROM items_line_seq") == "2");
}

TEST_CASE("a loaded ON UPDATE column keeps the source's value", "[upsert]") {
  Sandbox box(EACH(routes_into(Family::mysql)));
  box.create("id int, name varchar(20), seen $datetime",
             "id int PRIMARY KEY, name varchar(20), seen datetime ON UPDATE CURRENT_TIMESTAMP, "
             "FULLTEXT (name)");
  box.destination.insert("(1, 'old', '2020-01-01 00:00:00')");
  box.source.insert("(1, 'new', '2020-01-01 00:00:00')");

  CHECK_THAT(box.run(upsert()), Commits("read 1, updated 1"));
  CHECK(box.destination.rows() == "1|new|2020-01-01 00:00:00");
}

TEST_CASE("upsert works through a deferrable unique constraint", "[upsert]") {
  Sandbox box(postgres());
  box.create("id int, name text", "id int PRIMARY KEY DEFERRABLE, name text");
  box.destination.insert("(1, 'old')");
  box.source.insert("(1, 'new'), (2, 'new')");

  CHECK_THAT(box.run(upsert()), Commits("read 2, inserted 1, updated 1"));
  CHECK(box.destination.rows() == "1|new; 2|new");
}

TEST_CASE("an identity outside the key is inserted, and never updated", "[upsert]") {
  Sandbox box(postgres());
  box.create("id int, serial_number int, name text",
             "id int PRIMARY KEY, serial_number int GENERATED ALWAYS AS IDENTITY, name text");
  box.source.insert("(1, 10, 'a'), (2, 20, 'b')");
  CHECK_THAT(box.run(upsert()), Commits("read 2, inserted 2"));

  box.source.replace("(1, 10, 'new'), (2, 21, 'new')");
  CHECK_THAT(box.run(upsert()), Fails("row_error", {"id = 2", "serial_number"}));
  CHECK_THAT(box.run(upsert().skipping()), Commits("read 2, updated 1, failed 1"));
  CHECK(box.destination.rows() == "1|10|new; 2|20|b");
}

TEST_CASE("an unchanged upsert adds no version to a system-versioned table", "[upsert]") {
  Sandbox box(mariadb());
  box.source.create("id int, name text");
  box.destination.create("id int PRIMARY KEY, name text", "WITH SYSTEM VERSIONING");
  box.source.insert("(1, 'a')");

  CHECK_THAT(box.run(upsert()), Commits("read 1, inserted 1"));
  CHECK_THAT(box.run(upsert()), Commits("read 1, unchanged 1"));
  CHECK(box.destination.number("SELECT count(*) FROM items FOR SYSTEM_TIME ALL") == 1);
}

}  // namespace
}  // namespace rowlift::test
