// Versions of a history table whose dates lie ahead, or meet.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

Task dated_history() {
  return history().with("effective_date_from", "changed").with("expire_missing", "true");
}

// As `ddl` proposes it: the key and the effective date are the primary key.
void create_dated_tables(Sandbox& box) {
  box.source.create("id int PRIMARY KEY, name varchar(9), changed $datetime");
  box.destination.run(box.rowlift({"ddl", box.file(dated_history())}).out);
}

std::string version_days(Sandbox& box) {
  return box.destination.run(
      "SELECT name, CAST(row_effective_dt AS date), CAST(row_expired_dt AS date) FROM items WHERE "
      "id = 1 ORDER BY row_effective_dt, name");
}

TEST_CASE("a version that is dated ahead never ends before it starts", "[history][dates]") {
  Sandbox box(EACH(engines()));
  create_dated_tables(box);
  const auto load = [&](const std::string& row) {
    box.source.replace("(2, 'stays', '2024-01-01')" + row);
    return box.run(dated_history());
  };
  REQUIRE_THAT(load(", (1, 'a', '2024-01-01')"), Commits());
  REQUIRE_THAT(load(", (1, 'b', '2130-01-01')"), Commits());

  CHECK_THAT(load(""), Commits("read 1, unchanged 1, expired 1"));
  CHECK(version_days(box) == "a|2024-01-01|2130-01-01; b|2130-01-01|2130-01-01");

  CHECK_THAT(load(", (1, 'c', '2024-06-01')"), Fails("row_error", {"id = 1", "came back"}));
  CHECK_THAT(load(", (1, 'b', '2130-01-01')"), Commits("read 2, updated 1, unchanged 1"));
  CHECK(version_days(box) == "a|2024-01-01|2130-01-01; b|2130-01-01|NULL");
  CHECK_THAT(box.verify(dated_history()), Exits(0));

  // The run's own clock must not end it early either.
  box.source.replace("(1, 'd', '2024-01-01')");
  CHECK_THAT(box.run(history()), Fails("row_error", {"id = 1", "starts after this run"}));
  CHECK(box.destination.count("row_expired_dt < row_effective_dt") == 0);
}

TEST_CASE("a key that comes back does not overlap its last version", "[history][dates]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name varchar(9), changed $datetime");
  for (const char* rows : {"(1, 'a', '2024-01-01')", "(1, 'b', '2130-01-01')",
                           "(2, 'x', '2024-01-01')", "(1, 'c', '2024-06-01')"}) {
    box.source.replace(rows);
    REQUIRE_THAT(box.run(dated_history()), Commits());
  }
  CHECK(version_days(box) == "a|2024-01-01|2130-01-01; b|2130-01-01|2130-01-01; c|2130-01-01|NULL");
}

TEST_CASE("a change that keeps its date has a clear result", "[history][dates]") {
  Sandbox box(EACH(engines()));
  const bool is_indexed = GENERATE(true, false);
  if (is_indexed) {
    create_dated_tables(box);
  } else {
    box.create("id int, name varchar(9), changed $datetime");
  }
  box.source.insert("(1, 'a', '2024-01-01')");
  REQUIRE_THAT(box.run(dated_history()), Commits());
  box.source.run("UPDATE items SET name = 'b'");

  const Outcome outcome = box.run(dated_history());
  if (is_indexed) {
    CHECK_THAT(outcome, Fails("row_error", {"id = 1", "a later effective_date_from"}));
    CHECK(version_days(box) == "a|2024-01-01|NULL");
  } else {
    CHECK_THAT(outcome, Commits("read 1, inserted 1, expired 1"));
    CHECK(version_days(box) == "a|2024-01-01|2024-01-01; b|2024-01-01|NULL");
  }
}

TEST_CASE("a version cannot start after current_expired_date", "[history][dates]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name varchar(9), changed $datetime");
  box.source.insert("(1, 'a', '2130-01-01')");

  CHECK_THAT(box.run(dated_history().with("current_expired_date", "2099-12-31")),
             Fails("row_error", {"current_expired_date"}));
}

}  // namespace
}  // namespace rowlift::test
