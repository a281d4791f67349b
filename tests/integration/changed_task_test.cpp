// The rows below a watermark, when the task or its source is no longer the one that loaded them.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

// The first row lies far below the watermark.
void create_people(Sandbox& box, const std::string& mode = "upsert") {
  box.create("id int PRIMARY KEY, name varchar(40), stamp $datetime",
             id_column(mode) + ", name varchar(40), stamp $datetime");
  box.source.insert("(1, 'ada', '2020-01-01'), (2, 'grace', '2024-01-01')");
}

Task stamped(const Task& task) { return task.with("incremental_column", "stamp"); }

TEST_CASE("a task with no key and no watermark does not load its rows twice", "[state]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name varchar(9)", "id int, name varchar(9), loaded_at $datetime");
  box.source.insert("(1, 'a'), (2, 'b')");
  Task task = GENERATE(incremental(), incremental().with("commit_every_rows", "1"),
                       incremental().with("source.expressions", "{loaded_at: LOCALTIMESTAMP(6)}"));
  REQUIRE_THAT(box.run(task), Commits());
  std::string table = "items";
  SECTION("under another name") { task = task.with("name", "renamed"); }
  SECTION("after state reset") { REQUIRE_THAT(box.state("reset", task), Exits(0)); }
  SECTION("into a renamed table") {
    box.destination.run("ALTER TABLE items RENAME TO copies");
    task = task.with("destination.table", table = "copies");
  }
  box.source.insert("(3, 'c')");
  CHECK_THAT(box.run(task), Fails("would_double_rows", {"name:", "state set"}));
  REQUIRE_THAT(box.rowlift({"state", "set", box.file(task), "2"}), Exits(0));
  CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));
  CHECK(box.destination.run("SELECT id FROM " + table + " ORDER BY id") == "1; 2; 3");
}

TEST_CASE("a task with no key skips the rows that another run has loaded for it", "[state]") {
  Sandbox box(EACH(engines()));
  box.create("id int");
  box.source.insert("(1)");
  REQUIRE_THAT(box.run(incremental()), Commits());
  box.source.insert("(2)");
  SECTION("a refresh") {
    REQUIRE_THAT(box.run(full_refresh().with("name", GENERATE("", "reload"))), Commits());
  }
  SECTION("the task under another name") {
    const Task renamed = incremental().with("name", "renamed");
    REQUIRE_THAT(box.rowlift({"state", "set", box.file(renamed), "1"}), Exits(0));
    REQUIRE_THAT(box.run(renamed), Commits("read 1, inserted 1"));
  }
  box.source.insert("(3)");
  CHECK_THAT(box.run(incremental()), Commits());
  CHECK(box.destination.rows() == "1; 2; 3");
}

TEST_CASE("a renamed task whose SQL holds a variable doubles no row", "[state]") {
  Sandbox box(EACH(engines()));
  box.create("id int");
  box.source.insert("(1)");
  const Task task = incremental().with("source.where", "id < ${LIMIT:-100}");
  const Task renamed = task.with("name", "renamed");
  REQUIRE_THAT(box.run(task), Commits());
  box.source.insert("(2)");
  REQUIRE_THAT(box.rowlift({"state", "set", box.file(renamed), "1"}), Exits(0));
  REQUIRE_THAT(box.run(renamed), Commits("read 1, inserted 1"));
  CHECK_THAT(box.run(task), Commits());
  CHECK(box.destination.rows() == "1; 2");
}

TEST_CASE("two sources with the same ids fill one table", "[state]") {
  Sandbox box(EACH(engines()));
  box.create("id int PRIMARY KEY, name varchar(9)", "id int, name varchar(9)");
  box.destination.insert("(1, 'other'), (2, 'other'), (3, 'other')");
  box.source.insert("(1, 'a'), (3, 'a')");
  CHECK_THAT(box.run(incremental()), Commits("read 2, inserted 2"));
  box.source.insert("(2, 'a')");
  CHECK_THAT(box.run(incremental()), Commits("read 1, inserted 1"));
}

TEST_CASE("the run after a backfill past the watermark skips its rows", "[state]") {
  Sandbox box(EACH(engines()));
  box.create("id int");
  box.source.insert("(1)");
  if (GENERATE(false, true)) REQUIRE_THAT(box.run(incremental()), Commits());
  box.source.insert("(2), (3), (4)");
  REQUIRE_THAT(box.rowlift({"run", box.file(incremental()), "--from", "3", "--to", "4"}),
               Commits("read 1, inserted 1"));
  CHECK_THAT(box.run(incremental()), Commits());
  CHECK(box.destination.rows() == box.source.rows());
}

TEST_CASE("ids that start again below the watermark are another source", "[state]") {
  Sandbox box(EACH(engines()));
  box.create("id int PRIMARY KEY, name varchar(9)");
  box.source.insert("(1, 'a'), (2, 'a'), (3, 'a')");
  const Task task = GENERATE(incremental(), upsert().with("incremental_column", "id"));
  REQUIRE_THAT(box.run(task), Commits());
  box.source.run("TRUNCATE items");
  SECTION("at once") {
    box.source.insert(GENERATE("(1, 'b')", "(1, 'b'), (2, 'b'), (3, 'b'), (4, 'b')"));
    CHECK_THAT(box.run(task), Fails("source_changed", {"started again", "state reset"}));
  }
  SECTION("after a run on the empty table") {
    CHECK_THAT(box.run(task), Commits(""));
    box.source.insert("(1, 'b')");
    CHECK_THAT(box.run(task), Fails("source_changed"));
  }
  SECTION("unlike rows that a migration has rewritten") {
    box.source.insert("(1, 'a'), (2, 'a'), (3, 'a')");
    box.source.run(box.source.pick("ALTER TABLE items ALTER name TYPE char(9)",
                                   "ALTER TABLE items MODIFY name varchar(300)"));
    CHECK_THAT(box.run(task), Commits());
  }
  SECTION("unlike ids that go on") {
    box.source.insert("(4, 'b')");
    CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));
  }
}

TEST_CASE("ids that start again lose no row when the usual signs are missing", "[state]") {
  Sandbox box(EACH(engines()));
  box.create("id int PRIMARY KEY, name varchar(9)", "id int PRIMARY KEY, name varchar(9), n int");
  const Task keyed = upsert().with("incremental_column", "id");
  const auto reload = [&](const Task& task, const std::string& emptying, int rows) {
    box.source.generate(rows, "n, 'old'");
    REQUIRE_THAT(box.run(task), Commits());
    box.source.run(emptying);
    box.source.generate(rows + 1, "n, 'new'");
  };
  SECTION("the same first row") {
    const Task task = GENERATE_COPY(incremental(), keyed);
    reload(task, "TRUNCATE items", 11);
    box.source.run("UPDATE items SET name = 'old' WHERE id = 1");
    CHECK_THAT(box.run(task), Fails("source_changed", {"started again"}));
  }
  SECTION("a migration") {
    reload(incremental(), "TRUNCATE items", 20);
    box.source.run("ALTER TABLE items ADD n int");
    CHECK_THAT(box.run(incremental()), Fails("source_changed", {"started again"}));
  }
  SECTION("DELETE, with no key") {
    reload(incremental(), "DELETE FROM items", 20);
    box.source.run("UPDATE items SET name = 'old' WHERE id = 1");
    CHECK_THAT(box.run(incremental()), Fails("source_changed", {"started again"}));
  }
  SECTION("unlike a deleted last row and a rebuild") {
    box.source.generate(20, "n, 'old'");
    REQUIRE_THAT(box.run(incremental()), Commits());
    box.source.run("DELETE FROM items WHERE id = 20");
    box.source.run(box.source.pick("VACUUM FULL items", "ALTER TABLE items FORCE"));
    CHECK_THAT(box.run(incremental()), Commits(""));
  }
}

TEST_CASE("a reload of more rows than the window holds loses none", "[state]") {
  Sandbox box(EACH(engines()));
  box.create("id int PRIMARY KEY, name varchar(9)");
  box.source.generate(10'500, "n, 'old'");
  const Task task = upsert().with("incremental_column", "id");
  REQUIRE_THAT(box.run(task), Commits());
  box.source.run("DELETE FROM items");
  const auto reload = [&](int rows) {
    box.source.generate(rows, "n, CASE n WHEN 1 THEN 'old' ELSE 'new' END");
    return box.run(task);
  };
  SECTION("past the watermark") {
    CHECK_THAT(reload(10'501), Commits());
    CHECK(box.destination.count("name = 'old'") == 1);
  }
  SECTION("below the window") { CHECK_THAT(reload(200), Fails("source_changed")); }
  SECTION("after a run on the empty table") {
    CHECK_THAT(box.run(task), Commits(""));
    CHECK_THAT(reload(10'501), Fails("source_changed"));
  }
}

TEST_CASE("an update of every row that leaves the stamps reaches the old rows", "[state]") {
  Sandbox box(EACH(engines()));
  create_people(box);
  box.source.insert("(3, 'alan', '2024-01-01 00:00:01'), (4, 'kurt', '2024-01-01 00:00:02')");
  const Task task = GENERATE(stamped(upsert()), stamped(upsert()).with("commit_every_rows", "2"));
  REQUIRE_THAT(box.run(task), Commits());
  box.source.run("UPDATE items SET name = upper(name)");
  CHECK_THAT(box.run(task), Commits());
  CHECK(box.destination.rows("name") == "ADA; ALAN; GRACE; KURT");
}

TEST_CASE("a task with no key refuses a type that may have changed its old values", "[state]") {
  Sandbox box(EACH(engines()));
  box.create("id int PRIMARY KEY, price decimal(9,2)", "id int, price decimal(9,4)");
  box.source.insert("(1, 1.26)");
  REQUIRE_THAT(box.run(incremental()), Commits());
  const auto retype = [&](const std::string& type) {
    box.source.run(
        box.source.pick("ALTER TABLE items ALTER price TYPE ", "ALTER TABLE items MODIFY price ") +
        type);
    return box.run(incremental());
  };
  CHECK_THAT(retype("decimal(12,4)"), Commits(""));
  CHECK_THAT(retype("decimal(9,1)"), Fails("schema_drift", {"price"}));
}

TEST_CASE("neither a batch's id nor an update hides that a task has loaded its rows", "[state]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name varchar(9)", "id int, name varchar(9), batch varchar(9)");
  box.source.insert("(1, 'a')");
  const auto in_batch = [](const std::string& id) {
    return incremental().with("source.expressions", "{batch: \"'${BATCH:-" + id + "}'\"}");
  };
  REQUIRE_THAT(box.run(in_batch("one")), Commits());
  Task task = in_batch("two");
  SECTION("after state reset") { REQUIRE_THAT(box.state("reset", task), Exits(0)); }
  SECTION("under another name") {
    box.source.run("UPDATE items SET name = 'b'");
    task = task.with("name", "renamed");
  }
  CHECK_THAT(box.run(task), Fails("would_double_rows"));
}

TEST_CASE("a task loads again the rows that a refresh from another source removed", "[state]") {
  Sandbox box(EACH(engines()));
  box.create("id int PRIMARY KEY");
  box.source.run(
      "INSERT INTO items VALUES (1), (2); CREATE TABLE other (id int); INSERT INTO other VALUES "
      "(7)");
  const Task task = GENERATE(incremental(), upsert().with("incremental_column", "id"));
  REQUIRE_THAT(box.run(task), Commits());
  REQUIRE_THAT(box.run(full_refresh().with("name", "other").with("source.table", "other")),
               Commits());
  CHECK_THAT(box.run(task), Commits("read 2, inserted 2"));
  CHECK(box.destination.rows() == "1; 2; 7");
}

TEST_CASE("a name that comes to mean another schema's table is another source", "[state]") {
  Sandbox box(postgres());
  box.create("id int");
  box.source.run(
      "INSERT INTO items VALUES (5); CREATE SCHEMA other; CREATE TABLE other.items AS SELECT 1 AS "
      "id");
  const Task task = GENERATE(incremental(), incremental().query("SELECT * FROM items"));
  REQUIRE_THAT(box.run(task), Commits());
  box.source.run("ALTER DATABASE " + box.source.name() + " SET search_path = other");
  CHECK_THAT(box.run(task), Fails("source_changed", {"public.items", "other.items"}));
}

TEST_CASE("a new column is filled in the old rows", "[state]") {
  Sandbox box(EACH(engines()));
  const std::string mode = GENERATE("upsert", "historical_upsert");
  create_people(box, mode);
  const Task task = stamped(Task(mode)).with("commit_every_rows", GENERATE("", "1"));
  REQUIRE_THAT(box.run(task), Commits());
  box.source.run("ALTER TABLE items ADD tier int DEFAULT 7");
  CHECK_THAT(box.run(task), Fails("schema_drift"));
  box.destination.run("ALTER TABLE items ADD tier int");
  CHECK_THAT(box.run(task), Commits("read 2, updated 2"));
  CHECK(box.destination.rows("id, tier") == "1|7; 2|7");
  CHECK_THAT(box.run(task), Commits("read 1, unchanged 1"));
}

TEST_CASE("a task with no key refuses a new column that its old rows would lack", "[state]") {
  Sandbox box(EACH(engines()));
  create_people(box);
  const Task task = stamped(incremental());
  REQUIRE_THAT(box.run(task), Commits());
  for (Database* side : {&box.source, &box.destination})
    side->run("ALTER TABLE items ADD note int");
  CHECK_THAT(box.run(task), Commits(""));

  box.source.run("ALTER TABLE items ADD tier int DEFAULT 7");
  box.destination.run("ALTER TABLE items ADD tier int");
  CHECK_THAT(box.run(task), Fails("schema_drift", {"tier", "primary_key_columns", "state adopt"}));
  CHECK_THAT(box.run(task.with("primary_key_columns", "[id]")), Commits("read 2, updated 2"));
}

TEST_CASE("a new expression reaches the old rows, or the run is refused", "[state]") {
  Sandbox box(EACH(engines()));
  const auto masked = [](const Task& task) {
    return task.with("source.expressions", "{name: \"reverse(name)\"}");
  };
  SECTION("all of which the source has") {
    create_people(box);
    REQUIRE_THAT(box.run(stamped(upsert())), Commits());
    CHECK_THAT(box.run(masked(stamped(upsert()))), Commits("read 2, updated 1, unchanged 1"));
    CHECK(box.destination.rows("name") == "ada; ecarg");
  }
  SECTION("one of which it has deleted") {
    create_people(box);
    const Task task = stamped(upsert());
    REQUIRE_THAT(box.run(task), Commits());
    box.source.run("DELETE FROM items WHERE id = 1");
    CHECK_THAT(box.run(masked(task)), Fails("schema_drift", {"1 rows", "delete_missing"}));
    CHECK_THAT(box.rowlift({"run", box.file(masked(task)), "--full-reload"}), Commits());
    CHECK_THAT(box.run(masked(task)), Commits("read 1, unchanged 1"));
  }
  SECTION("that cannot be updated") {
    const std::string mode = GENERATE("incremental", "historical_upsert");
    create_people(box, mode);
    REQUIRE_THAT(box.run(stamped(Task(mode))), Commits());
    CHECK_THAT(box.run(masked(stamped(Task(mode)))), Fails("schema_drift", {"name"}));
  }
}

TEST_CASE("a view's new definition reaches the old rows, or the run is refused", "[state]") {
  Sandbox box(EACH(engines()));
  create_people(box);
  box.source.run("UPDATE items SET name = 'ida' WHERE id = 1");
  const auto define = [&](const std::string& name) {
    box.source.run("CREATE OR REPLACE VIEW people AS SELECT id, " + name +
                   " AS name, stamp FROM items");
  };
  define("lower(name)");
  box.source.run("CREATE VIEW everyone AS SELECT * FROM people");
  const Task keyless = stamped(GENERATE(
      incremental().with("source.table", "people"), incremental().with("source.table", "everyone"),
      incremental().query("SELECT id, name, stamp FROM everyone")));
  REQUIRE_THAT(box.run(keyless), Commits());
  CHECK_THAT(box.run(keyless), Commits(""));
  define("reverse(name)");
  CHECK_THAT(box.run(keyless), Fails("schema_drift", {"name"}));
  CHECK_THAT(box.run(keyless.with("primary_key_columns", "[id]")), Commits("read 2, updated 2"));
  CHECK(box.destination.rows("id, name") == "1|adi; 2|ecarg");
}

TEST_CASE("a PostgreSQL migration that changes values reaches the old rows", "[state]") {
  Sandbox box(postgres());
  box.source.run("CREATE TYPE mood AS ENUM ('low', 'high')");
  box.create("id int PRIMARY KEY, n int, mood mood, stamp date",
             "id int PRIMARY KEY, n bigint, mood text, stamp date");
  box.source.insert("(1, 1, 'low', '2020-01-01'), (2, 2, 'high', '2024-01-01')");
  const Task task = stamped(upsert());
  REQUIRE_THAT(box.run(task), Commits());
  box.source.run("ALTER TYPE mood ADD VALUE 'even' BEFORE 'high'");
  CHECK_THAT(box.run(task), Commits("read 1, unchanged 1"));

  SECTION("at the source") {
    box.source.run(GENERATE("ALTER TABLE items ALTER n TYPE bigint USING n * 100",
                            "ALTER TABLE items DROP n, ADD n int DEFAULT 8",
                            "ALTER TYPE mood RENAME VALUE 'low' TO 'down'"));
  }
  SECTION("at the destination") { box.destination.run("ALTER TABLE items DROP n, ADD n bigint"); }
  CHECK_THAT(box.run(task), Commits());
  CHECK(box.destination.rows("id, n, mood") == box.source.rows("id, n, mood"));
}

TEST_CASE("a loaded column that the source drops is drift", "[state]") {
  Sandbox box(EACH(engines()));
  create_people(box);
  const Task task = stamped(GENERATE(upsert(), incremental()));
  REQUIRE_THAT(box.run(task), Commits());
  box.source.run("ALTER TABLE items DROP COLUMN name");
  CHECK_THAT(box.run(task), Fails("schema_drift", {"name", "state adopt"}));
  SECTION("until it is adopted") { CHECK_THAT(box.state("adopt", task), Exits(0)); }
  SECTION("or dropped from the copy") { box.destination.run("ALTER TABLE items DROP COLUMN name"); }
  CHECK_THAT(box.run(task), Commits());
  CHECK(box.destination.count() == 2);
}

TEST_CASE("a variable's value is neither stored nor printed", "[state]") {
  Sandbox box(EACH(engines()));
  create_people(box);
  const bool in_query = GENERATE(false, true);
  const std::string mask = "concat(name, '${SALT}')";
  const Task task =
      in_query ? stamped(upsert()).query("SELECT id, " + mask +
                                         " AS name, stamp FROM items WHERE stamp >= :watermark")
               : stamped(upsert())
                     .with("source.where", "name <> '${SALT}'")
                     .with("source.expressions", "{name: \"" + mask + "\"}");
  box.set_variable("SALT", "pepper-corn");
  REQUIRE_THAT(box.run(task), Commits("read 2, inserted 2"));
  CHECK_THAT(box.run(task), Commits("read 1, unchanged 1"));
  CHECK_FALSE(contains(box.destination.run("SELECT * FROM _rowlift_state"), "pepper"));
  for (const Outcome& outcome : {box.plan(task), box.state("show", task)}) {
    CHECK_THAT(outcome, Exits(0, {"${SALT}"}));
    CHECK_FALSE(contains(outcome.printed(), "pepper"));
  }
  box.set_variable("SALT", "pepper-mint");
  const Outcome changed = box.run(task);
  CHECK_THAT(changed, Fails("source_changed", {"a variable"}));
  CHECK_FALSE(contains(changed.printed(), "pepper"));
}

TEST_CASE("a new salt masks the old rows again, and a new batch id does not", "[state]") {
  Sandbox box(EACH(engines()));
  create_people(box);
  box.destination.run("ALTER TABLE items ADD batch varchar(9)");
  const Task task =
      stamped(incremental())
          .with("primary_key_columns", "[id]")
          .with("source.expressions", "{name: \"concat(name, '${SALT}')\", batch: \"'${BATCH}'\"}");
  box.set_variable("SALT", "1");
  box.set_variable("BATCH", "monday");
  REQUIRE_THAT(box.run(task), Commits());
  box.set_variable("BATCH", "tuesday");
  CHECK_THAT(box.run(task), Commits(""));
  box.set_variable("SALT", "2");
  CHECK_THAT(box.run(task), Commits("read 2, updated 2"));
  CHECK(box.destination.rows("name") == "ada2; grace2");
}

TEST_CASE("a backfill does not put an older version over a stored row", "[state]") {
  Sandbox box(EACH(engines()));
  const std::string mode = GENERATE("upsert", "historical_upsert");
  box.create("id int, name varchar(9), stamp $datetime",
             id_column(mode) + ", name varchar(9)" + GENERATE("", ", stamp $datetime"));
  const Task task = stamped(Task(mode))
                        .with("on_schema_drift", "ignore")
                        .with("commit_every_rows", GENERATE("", "1"));
  box.source.insert("(1, 'old', '2020-01-01'), (1, 'new', '2024-01-01')");
  REQUIRE_THAT(box.run(task), Commits());
  box.source.insert("(2, 'found', '2020-01-01')");
  CHECK_THAT(box.rowlift({"run", box.file(task), "--to", "2021-01-01"}),
             Commits("read 2, inserted 1, unchanged 1"));
  CHECK(box.destination.rows("id, name") == "1|new; 2|found");
}

}  // namespace
}  // namespace rowlift::test
