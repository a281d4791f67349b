// historical_upsert.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

const char* const kColumns = "id int, name varchar(20), note varchar(20)";

std::string versions(Sandbox& box) {
  return box.destination.run(
      "SELECT id, name, CASE WHEN is_current THEN 'current' ELSE 'expired' END FROM items ORDER BY "
      "id, row_effective_dt");
}

// How many versions end at the very instant at which another of their key starts.
long successions(Sandbox& box) {
  return box.destination.number(
      "SELECT count(*) FROM items a JOIN items b ON a.id = b.id AND a.row_expired_dt = "
      "b.row_effective_dt "
      "WHERE a.row_effective_dt < b.row_effective_dt");
}

Task custom() {
  return history()
      .with("history_columns_mode", "custom")
      .with("is_current_column", "active")
      .with("effective_date_column", "valid_from")
      .with("expired_date_column", "valid_to");
}

TEST_CASE("history keeps a version for each change of a tracked value", "[history]") {
  Sandbox box(EACH(routes()));
  box.create(kColumns);
  box.source.insert("(1, 'a', 'x'), (2, 'b', 'x'), (3, 'c', 'x')");

  CHECK_THAT(box.run(history()), Commits("read 3, inserted 3"));
  CHECK(box.destination.columns() ==
        "id; name; note; is_current; row_effective_dt; row_expired_dt; record_hash");

  box.source.replace("(1, 'z', 'y'), (2, 'b', 'untracked'), (4, 'd', 'y')");
  CHECK_THAT(box.run(history()), Commits("read 3, inserted 2, unchanged 1, expired 1"));
  CHECK(versions(box) == "1|a|expired; 1|z|current; 2|b|current; 3|c|current; 4|d|current");
  CHECK(box.destination.rows("id, note") == "1|x; 1|y; 2|x; 3|x; 4|y");
  CHECK(successions(box) == 1);
  CHECK(box.destination.count("is_current AND row_expired_dt IS NULL") == 4);
  CHECK(box.destination.number("SELECT count(DISTINCT row_effective_dt) FROM items") == 2);
  // The servers run hours away from UTC.
  CHECK(box.destination.count("row_effective_dt BETWEEN now() - INTERVAL '10' MINUTE AND now() + "
                              "INTERVAL '1' MINUTE") == 5);

  const std::string before = box.destination.rows("id, row_effective_dt, row_expired_dt");
  CHECK_THAT(box.run(history()), Commits("read 3, unchanged 3"));
  CHECK(box.destination.rows("id, row_effective_dt, row_expired_dt") == before);

  box.source.replace("(1, 'a', 'x')");
  CHECK_THAT(box.run(history()), Commits("read 1, inserted 1, expired 1"));
  CHECK(successions(box) == 2);
}

TEST_CASE("rows that are already there become current", "[history]") {
  Sandbox box(EACH(engines()));
  box.create(kColumns);
  box.destination.insert("(1, 'same', ''), (2, 'old', ''), (3, 'alone', '')");
  box.source.insert("(1, 'same', ''), (2, 'new', '')");

  CHECK_THAT(box.run(history()), Commits("read 2, inserted 1, unchanged 1, expired 1"));
  CHECK(box.destination.run("SELECT name FROM items WHERE is_current ORDER BY id") ==
        "same; new; alone");
}

TEST_CASE("tracked values compare exactly, column by column", "[history]") {
  Sandbox box(EACH(routes()));
  box.create(kColumns);
  const Task task = history().with("tracked_columns", "[name, note]");
  box.source.insert(
      "(1, NULL, 'x'), (2, 'a', 'x'), (3, 'a', 'x'), (4, 'ab', 'c'), (5, 'a', NULL), (6, NULL, "
      "NULL)");
  CHECK_THAT(box.run(task), Commits("read 6, inserted 6"));

  box.source.replace(
      "(1, '', 'x'), (2, 'A', 'x'), (3, 'a ', 'x'), (4, 'a', 'bc'), (5, NULL, 'a'), (6, NULL, "
      "NULL)");
  CHECK_THAT(box.run(task), Commits("read 6, inserted 5, unchanged 1, expired 5"));
  CHECK(box.destination.number("SELECT count(DISTINCT record_hash) FROM items") == 10);
}

TEST_CASE("the comparison never trusts the stored hash", "[history]") {
  Sandbox box(EACH(engines()));
  box.create(kColumns);
  box.source.insert("(1, 'a', 'x'), (2, 'b', 'x')");
  CHECK_THAT(box.run(history()), Commits());

  box.destination.run(
      "UPDATE items SET record_hash = repeat('0', length(record_hash)) WHERE id = 1; UPDATE items "
      "SET name = 'edited' WHERE id = 2");
  CHECK_THAT(box.run(history().with("tracked_columns", "[note, name]")),
             Commits("read 2, inserted 1, unchanged 1, expired 1"));
}

TEST_CASE("record_hash is the same on every engine", "[history]") {
  Strings hashes;
  for (const Route& route : routes()) {
    Sandbox box(route);
    box.create(
        "id int, name varchar(9), price decimal(6,2), seen $datetime, sold boolean, ratio double "
        "precision, photo $bytes");
    box.source.insert(
        "(1, 'é', 1.50, '2024-01-01 00:00:00.5', true, 1e-7, 'ab'), (2, NULL, NULL, NULL, NULL, "
        "NULL, NULL)");
    CHECK_THAT(
        box.run(history().with("tracked_columns", "[name, price, seen, sold, ratio, photo]")),
        Commits());
    hashes.push_back(box.destination.rows("id, record_hash"));
    CHECK(hashes.back() == hashes.front());
    CHECK(box.destination.count("record_hash <> ''") == 2);
  }
}

TEST_CASE("expire_missing leaves a gap until the key returns", "[history]") {
  Sandbox box(EACH(routes()));
  box.create(kColumns);
  const Task task = history().with("expire_missing", "true");

  box.source.insert("(1, 'a', '')");
  CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));
  box.source.run("DELETE FROM items");
  CHECK_THAT(box.run(task.with("min_rows", "1")), Fails("too_few_rows"));
  CHECK_THAT(box.run(task), Commits("expired 1"));
  CHECK_THAT(box.run(task), Commits(""));
  box.source.insert("(1, 'a', '')");
  CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));

  CHECK(versions(box) == "1|a|expired; 1|a|current");
  CHECK(successions(box) == 0);
}

TEST_CASE("a rejected row is not expired", "[history][skip]") {
  Sandbox box(EACH(routes()));
  box.create("id int, name varchar(20)", "id int, name varchar(3) CHECK (name <> 'bad')");
  const Task task = history().with("expire_missing", "true").skipping();
  box.source.insert("(1, 'a'), (2, 'b'), (3, 'c')");
  CHECK_THAT(box.run(task), Commits());

  box.source.replace("(1, 'too long'), (2, 'bad')");
  CHECK_THAT(box.run(task), Commits("read 2, expired 1, failed 2"));
  CHECK(versions(box) == "1|a|current; 2|b|current; 3|c|expired");
}

TEST_CASE("a NULL in the natural key is a row error every time", "[history]") {
  Sandbox box(EACH(routes()));
  box.create(kColumns);
  box.source.insert("(1, 'a', NULL), (1, 'a', 'x')");
  const Task task = history().with("natural_key_columns", "[id, note]");

  CHECK_THAT(box.run(task), Fails("row_error", {"note"}));
  for (int run = 0; run < 3; ++run) CHECK(box.run(task.skipping())["rows_failed"] == "1");
  CHECK(box.destination.count() == 1);
}

TEST_CASE("long natural keys without an index stay apart", "[history]") {
  Sandbox box(EACH(engines()));
  box.create("id text, name varchar(9)");
  box.source.insert("(repeat('x', 5000) || 'a', 'first'), (repeat('x', 5000) || 'b', 'second')");

  CHECK_THAT(box.run(history()), Commits("read 2, inserted 2"));
  CHECK_THAT(box.run(history()), Commits("read 2, unchanged 2"));
}

TEST_CASE("a table with no index on its key takes many rows", "[history]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name varchar(9)");
  box.source.generate(60000, "n, 'a'");
  const Task task = history().with("expire_missing", "true");

  CHECK_THAT(box.run(task), Commits("read 60000, inserted 60000"));
  box.source.run(
      "UPDATE items SET name = 'b' WHERE id % 3 = 1; DELETE FROM items WHERE id % 3 = 2");
  CHECK_THAT(box.run(task), Commits("read 40000, inserted 20000, unchanged 20000, expired 40000"));
}

TEST_CASE("custom history columns may hold any kind of flag", "[history]") {
  Sandbox box(EACH(engines()));
  const auto [flag, yes, no] = GENERATE(table<std::string, std::string, std::string>(
      {{"boolean", "true", "false"}, {"smallint", "1", "0"}, {"char(1)", "'Y'", "'N'"}}));
  CAPTURE(flag);
  box.create("id int, name varchar(9)", "id int, name varchar(9), active " + flag +
                                            " NOT NULL, valid_from $datetime NOT NULL, valid_to "
                                            "$datetime NOT NULL, UNIQUE (id, valid_to)");
  const Task task = custom().with("current_expired_date", "9999-12-31");

  box.source.insert("(1, 'a')");
  CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));
  box.source.replace("(1, 'b')");
  CHECK_THAT(box.run(task), Commits("read 1, inserted 1, expired 1"));

  CHECK(box.destination.count("name = 'b' AND valid_to = '9999-12-31' AND active = " + yes) == 1);
  CHECK(box.destination.count(
            "name = 'a' AND valid_to = (SELECT max(valid_from) FROM items) AND active = " + no) ==
        1);
  CHECK(box.destination.columns() == "id; name; active; valid_from; valid_to");
}

TEST_CASE("custom history columns are never added", "[history]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name varchar(9)",
             "id int, name varchar(9), active boolean, valid_from $datetime");

  CHECK_THAT(box.run(custom()), Fails("column_not_found", {"valid_to"}));
  CHECK(box.destination.columns() == "id; name; active; valid_from");
}

TEST_CASE("a table with no room for a second version is refused", "[history]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name varchar(9)", "id int PRIMARY KEY, name varchar(9)");
  box.source.insert("(1, 'a')");

  CHECK_THAT(box.run(history()), Fails("history_conflict"));
  CHECK(box.destination.columns() == "id; name");
}

TEST_CASE("a table with two current rows for a key is refused", "[history]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name varchar(9)",
             "id int, name varchar(9), active boolean, valid_from $datetime, valid_to $datetime");
  box.destination.insert(
      "(4242, 'a', true, '2024-01-01', NULL), (4242, 'b', true, '2024-02-01', NULL)");
  box.source.insert("(1, 'a')");

  CHECK_THAT(box.run(custom()), Fails("history_conflict", {"4242"}));
  CHECK(box.destination.count() == 2);
}

TEST_CASE("a surrogate key and a unique index on current rows are welcome", "[history]") {
  Sandbox box(EACH(engines()));
  const std::string columns =
      " PRIMARY KEY, id int, name varchar(9), active boolean, valid_from $datetime, valid_to "
      "$datetime";
  box.source.create("id int, name varchar(9)");
  box.destination.create(
      box.destination.pick("line serial", "line int AUTO_INCREMENT") + columns,
      box.destination.pick("; CREATE UNIQUE INDEX ON items (id) WHERE active",
                           "; CREATE UNIQUE INDEX version ON items (id, valid_from)"));

  for (const char* row : {"(1, 'a')", "(1, 'b')", "(1, 'c')"}) {
    box.source.replace(row);
    CHECK_THAT(box.run(custom()), Commits());
  }
  CHECK(box.destination.run("SELECT name FROM items WHERE valid_to IS NOT NULL ORDER BY line") ==
        "a; b");
}

TEST_CASE("a role that does not own the table keeps history once the columns exist", "[history]") {
  Sandbox box(EACH(engines()));
  box.create(kColumns);
  box.source.insert("(1, 'a', '')");
  const User loader = box.destination.create_user();
  box.destination.grant("SELECT, INSERT, UPDATE", "items", loader);
  const Task task = history().with("destination.uri", box.destination.uri(loader));

  CHECK_THAT(box.run(task), Fails("permission_denied"));
  CHECK_THAT(box.run(history()), Commits());
  box.source.replace("(1, 'b', '')");
  CHECK_THAT(box.run(task), Commits("read 1, inserted 1, expired 1"));
}

}  // namespace
}  // namespace rowlift::test
