// full_refresh of a table that a foreign key points at.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

const char* const kOldParents = "1|a; 2|b; 3|c";

// One row of `children` refers to row 2.
void create_family(Sandbox& box, const std::string& on_delete = "CASCADE") {
  box.create("id int, name varchar(20)", "id int PRIMARY KEY, name varchar(5) UNIQUE");
  box.destination.insert("(1, 'a'), (2, 'b'), (3, 'c')");
  box.destination.run(
      "CREATE TABLE children (parent int, FOREIGN KEY (parent) REFERENCES items (id) ON DELETE " +
      on_delete + "); INSERT INTO children VALUES (2)");
}

std::string children(Sandbox& box) { return box.destination.run("SELECT * FROM children"); }

TEST_CASE("a referenced table is reconciled by key", "[reconcile]") {
  Sandbox box(EACH(routes()));
  create_family(box);
  box.source.insert("(1, 'a'), (2, 'B2'), (4, 'd')");

  CHECK_THAT(box.run(full_refresh()),
             Commits("read 3, inserted 1, updated 1, unchanged 1, deleted 1"));
  CHECK(box.destination.rows() == "1|a; 2|B2; 4|d");
  CHECK(children(box) == "2");
  CHECK_THAT(box.run(full_refresh()), Commits("read 3, unchanged 3"));
}

TEST_CASE("deleting a row that is still referenced fails, whatever ON DELETE says", "[reconcile]") {
  Sandbox box(EACH(routes()));
  create_family(box, GENERATE("CASCADE", "SET NULL", "RESTRICT"));
  box.source.insert("(1, 'z'), (3, 'c')");

  CHECK_THAT(box.run(full_refresh()), Fails("row_still_referenced", {"children"}));
  CHECK(box.destination.rows() == kOldParents);
  CHECK(children(box) == "2");
}

TEST_CASE("a unique value may move from a deleted row to a new one", "[reconcile]") {
  Sandbox box(EACH(routes()));
  create_family(box);
  box.source.insert("(2, 'c'), (7, 'a')");

  CHECK_THAT(box.run(full_refresh()), Commits("read 2, inserted 1, updated 1, deleted 2"));
  CHECK(box.destination.rows() == "2|c; 7|a");
}

TEST_CASE("a rejected row is not deleted", "[reconcile][skip]") {
  Sandbox box(EACH(routes()));
  create_family(box);
  box.source.insert("(1, 'far too long'), (2, 'far too long')");

  CHECK_THAT(box.run(full_refresh().skipping()), Commits("read 2, deleted 1, failed 2"));
  CHECK(box.destination.rows() == "1|a; 2|b");
}

TEST_CASE("a role that cannot see the child table still leaves its rows", "[reconcile]") {
  Sandbox box(EACH(routes()));
  create_family(box);
  box.source.insert("(1, 'a'), (2, 'b')");
  const User loader = box.destination.create_user();
  box.destination.grant("SELECT, INSERT, UPDATE, DELETE", "items", loader);

  // It may reconcile, or refuse because it cannot tell.
  CHECK(box.run(full_refresh().with("destination.uri", box.destination.uri(loader))).exit_status <=
        1);
  CHECK(children(box) == "2");
}

TEST_CASE("an update does not cascade into another table", "[reconcile][upsert]") {
  Sandbox box(EACH(routes()));
  create_family(box);
  box.destination.run(
      "CREATE TABLE labels (name varchar(5), FOREIGN KEY (name) REFERENCES items (name) ON UPDATE "
      "CASCADE); INSERT INTO labels VALUES ('b')");
  box.source.insert("(1, 'a'), (2, 'z'), (3, 'c')");

  CHECK(box.run(GENERATE(full_refresh(), upsert())).exit_status == 1);
  CHECK(box.destination.run("SELECT * FROM labels") == "b");
}

TEST_CASE("a table that refers to itself loads in any order", "[reconcile]") {
  Sandbox box(EACH(routes()));
  box.create("id int PRIMARY KEY, boss int",
             "id int PRIMARY KEY, boss int, FOREIGN KEY (boss) REFERENCES items (id)");
  const Task task = full_refresh().with("batch_size", "1");

  box.source.insert("(1, 2), (2, 3), (3, NULL), (4, 4)");
  CHECK_THAT(box.run(task), Commits("read 4, inserted 4"));
  CHECK(box.destination.rows() == box.source.rows());

  // Row 1 moves under a new row, while its old superiors leave together.
  box.source.replace("(1, 5), (5, 6), (6, NULL)");
  CHECK_THAT(box.run(task), Commits());
  CHECK(box.destination.rows() == "1|5; 5|6; 6|NULL");

  box.source.replace("(1, 5), (6, NULL)");
  CHECK(box.run(task).exit_status == 1);
  CHECK(box.destination.rows() == "1|5; 5|6; 6|NULL");
}

TEST_CASE("a composite key reconciles", "[reconcile]") {
  Sandbox box(EACH(routes()));
  box.create("id int, part int, name varchar(5), PRIMARY KEY (id, part)");
  box.destination.insert("(1, 1, 'a'), (1, 2, 'b'), (2, 1, 'c')");
  box.destination.run(
      "CREATE TABLE children (id int, part int, FOREIGN KEY (id, part) REFERENCES items (id, "
      "part));"
      "INSERT INTO children VALUES (1, 2)");
  box.source.insert("(1, 2, 'z'), (2, 2, 'd')");

  CHECK_THAT(box.run(full_refresh()), Commits("read 2, inserted 1, updated 1, deleted 2"));
  CHECK(box.destination.rows() == "1|2|z; 2|2|d");
}

TEST_CASE("a foreign key that points at one partition counts", "[reconcile]") {
  Sandbox box(postgres());
  box.source.create("id int");
  box.destination.create("id int PRIMARY KEY", "PARTITION BY RANGE (id)");
  box.destination.run(
      "CREATE TABLE rest PARTITION OF items DEFAULT; INSERT INTO items VALUES (1), (2);"
      "CREATE TABLE children (parent int REFERENCES rest ON DELETE CASCADE);"
      "INSERT INTO children VALUES (2)");
  box.source.insert("(2), (3)");

  CHECK_THAT(box.run(full_refresh()), Commits("read 2, inserted 1, unchanged 1, deleted 1"));
  CHECK(children(box) == "2");
}

}  // namespace
}  // namespace rowlift::test
