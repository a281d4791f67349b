// What full_refresh does to the stored rows under on_row_error: skip.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

const std::string kCheckedName = "name varchar(5) CHECK (name <> 'veto')";

TEST_CASE("a refresh keeps the stored row of a rejected key", "[full_refresh][skip]") {
  Sandbox box(EACH(routes()));
  // The key is the destination's own, the source's, or the file's.
  const auto [source_key, key, named] = GENERATE(table<std::string, std::string, std::string>(
      {{"", " PRIMARY KEY", ""}, {" PRIMARY KEY", "", ""}, {"", "", "id"}}));
  CAPTURE(source_key, key, named);
  box.create("id int" + source_key + ", name text",
             "id int" + key + ", " + kCheckedName + ", note varchar(9) DEFAULT 'fresh'");
  box.destination.insert("(1, 'old', 'a'), (2, 'old', 'b'), (3, 'old', 'c'), (4, 'old', 'd')");
  box.source.insert("(1, 'new'), (2, 'too long'), (3, 'veto'), (5, 'new'), (6, 'too long')");

  const Outcome outcome = box.run(full_refresh().skipping().with("primary_key_columns", named));
  CHECK_THAT(outcome, Commits(box.destination.pick("read 5, inserted 2, failed 3",
                                                   "read 5, inserted 2, deleted 2, failed 3")));
  CHECK(box.destination.rows() == "1|new|fresh; 2|old|b; 3|old|c; 5|new|fresh");
  CHECK(outcome["warnings"] == "[]");
}

TEST_CASE("a rejected repeat of a key does not bring its old row back", "[full_refresh][skip]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name text", "id int PRIMARY KEY, name text");
  box.destination.insert("(1, 'old')");
  box.source.insert("(1, 'new'), (1, 'again')");

  CHECK(box.run(full_refresh().skipping())["rows_failed"] == "1");
  CHECK(box.destination.rows() == "1|new");
}

TEST_CASE("a refresh of a slice keeps the stored row of a rejected key", "[full_refresh][skip]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name text", "id int PRIMARY KEY, " + kCheckedName);
  box.destination.insert("(1, 'old'), (2, 'old'), (3, 'old'), (4, 'old'), (11, 'old')");
  box.source.insert("(1, 'new'), (2, 'too long'), (3, 'veto'), (11, 'new')");

  CHECK_THAT(box.run(full_refresh().skipping().with("destination.where", "id < 10")),
             Commits("read 4, inserted 1, deleted 2, failed 3"));
  CHECK(box.destination.rows() == "1|new; 2|old; 3|old; 11|old");
}

TEST_CASE("a transform keeps the stored row of a rejected key", "[transform][skip]") {
  Sandbox box(EACH(engines()));
  box.source.create("id int PRIMARY KEY, name varchar(9)");
  box.source.insert("(1, 'a'), (2, 'b')");
  const Task task =
      full_refresh().transform("SELECT * FROM items", "copy").in_database().skipping();
  REQUIRE_THAT(box.run(task), Commits());
  box.source.run("ALTER TABLE copy ADD PRIMARY KEY (id), ADD CHECK (name <> 'veto')");

  box.source.replace("(1, 'new'), (2, 'veto')");
  CHECK(box.run(task)["rows_failed"] == "1");
  CHECK(box.source.run("SELECT * FROM copy ORDER BY id") == "1|new; 2|b");
}

TEST_CASE("a refresh of linked tables keeps a rejected child's row", "[full_refresh][skip]") {
  Sandbox box(EACH(engines()));
  for (Database* side : {&box.source, &box.destination})
    side->run("CREATE TABLE parents (id int PRIMARY KEY); INSERT INTO parents VALUES (1)");
  const std::string link = ", parent int, FOREIGN KEY (parent) REFERENCES parents (id)";
  box.create("id int PRIMARY KEY, name text" + link, "id int PRIMARY KEY, " + kCheckedName + link);
  box.destination.insert("(1, 'old', 1), (2, 'old', 1), (3, 'old', 1)");
  box.source.insert("(1, 'new', 1), (2, 'veto', 1)");

  const Outcome outcome = box.run(
      full_refresh().skipping().with("source.table", "*").with("destination.table", "\"{table}\""));
  CAPTURE(outcome);
  CHECK(box.destination.rows() == "1|new|1; 2|old|1");
}

TEST_CASE("a refresh fails if a rejected key's row cannot stay", "[full_refresh][skip]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name text", "id int PRIMARY KEY, name varchar(5) UNIQUE");
  box.destination.insert("(1, 'a')");
  box.source.insert("(1, 'too long'), (2, 'a')");

  CHECK_THAT(box.run(full_refresh().skipping()), Fails("row_error", {"cannot stay"}));
  CHECK(box.destination.rows() == "1|a");
}

TEST_CASE("a refresh that rejects every row does not empty the table", "[full_refresh][skip]") {
  Sandbox box(EACH(engines()));
  const std::string shape = GENERATE("keyless", "keyed", "referred to");
  CAPTURE(shape);
  box.create("id int, name text",
             std::string(shape == "keyless" ? "id int, " : "id int PRIMARY KEY, ") + kCheckedName);
  if (shape == "referred to")
    box.destination.run("CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES items (id))");
  box.destination.insert("(1, 'old'), (2, 'old')");
  box.source.insert("(3, 'too long'), (4, 'veto')");

  CHECK_THAT(box.run(full_refresh().skipping()), Fails("too_many_failed_rows", {"every row"}));
  CHECK(box.destination.rows() == "1|old; 2|old");
}

TEST_CASE("a refresh with no key says that rejected rows' old ones went", "[full_refresh][skip]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name text", "id int, " + kCheckedName);
  box.source.insert("(1, 'new'), (2, 'too long')");
  CHECK(box.run(full_refresh().skipping())["warnings"] == "[]");

  CHECK_THAT(box.run(full_refresh().skipping()), Commits() && WarnsOnce("primary_key_columns"));
  CHECK(box.destination.rows() == "1|new");
}

}  // namespace
}  // namespace rowlift::test
