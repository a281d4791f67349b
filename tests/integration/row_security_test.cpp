// Policies that hide a PostgreSQL source's rows from its user.

#include "harness/paused_run.h"

namespace rowlift::test {
namespace {

struct SecuredSource : Sandbox {
  SecuredSource() : Sandbox(postgres()), reader(source.create_user()) {
    create("id int PRIMARY KEY");
    for (Database* side : {&source, &destination}) side->insert("(1), (2)");
    source.grant("SELECT", "items", reader);
    source.run("GRANT CREATE ON SCHEMA public TO " + reader.name);
  }

  void hide(const std::string& policy = "USING (id = 1)") {
    source.run("ALTER TABLE items ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON items " + policy);
  }
  Task as_reader(const Task& task) const { return task.with("source.uri", source.uri(reader)); }

  User reader;
  const Fails refused{"permission_denied", {"row-level security", "source.row_security"}};
};

TEST_CASE_METHOD(SecuredSource, "a read that row-level security would filter is refused",
                 "[row_security]") {
  hide();
  source.run(
      "SET ROLE " + reader.name +
      "; CREATE VIEW shown AS SELECT * FROM items; CREATE FUNCTION all_items() RETURNS TABLE "
      "(id int) LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT * FROM items; END'; RESET ROLE");
  for (const Task& task :
       {as_reader(full_refresh()), as_reader(full_refresh().with("source.parallel", "2")),
        as_reader(full_refresh().query("SELECT * FROM items")),
        as_reader(full_refresh().query("SELECT * FROM all_items()")),
        // A view reads as its owner, whoever asks.
        full_refresh().with("source.table", "shown")}) {
    CAPTURE(task.yaml());
    destination.replace("(1), (2)");
    CHECK_THAT(run(task), refused);
    CHECK(destination.rows() == "1; 2");
    CHECK_THAT(verify(task), !Exits(0) && Exits(verify(task).exit_status, {"row-level security"}));

    const Task applied = task.with("source.row_security", "apply");
    CHECK_THAT(run(applied), Commits("read 1, inserted 1"));
    CHECK_THAT(verify(applied), Exits(0));
  }
}

TEST_CASE_METHOD(SecuredSource, "a transform in the database is refused under row-level security",
                 "[row_security][transform]") {
  hide();
  source.run(
      "CREATE FUNCTION total() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) "
      "FROM items); END'");
  const std::string query = GENERATE("SELECT count(*) FROM items", "SELECT total()");
  const Task task = as_reader(full_refresh().transform(query, "totals").in_database());

  CHECK_THAT(run(task), refused);
  CHECK_THAT(run(task.with("source.row_security", "apply")), Commits());
  CHECK(source.run("SELECT * FROM totals") == "1");
}

TEST_CASE_METHOD(SecuredSource, "a policy that arrives after pre-flight is refused",
                 "[row_security]") {
  const bool was_open = GENERATE(false, true);
  if (was_open) hide("USING (true)");
  PausedRun paused(*this, as_reader(full_refresh()));
  if (was_open) source.run("DROP POLICY few ON items");
  hide();

  CHECK_THAT(paused.finish(), Fails(was_open ? "transaction_conflict" : "permission_denied",
                                    {"row-level security"}));
  CHECK(destination.rows() == "1; 2");
}

TEST_CASE_METHOD(SecuredSource, "row-level security that hides nothing is no obstacle",
                 "[row_security]") {
  hide();
  source.run("CREATE VIEW everything AS SELECT * FROM items");
  source.grant("SELECT", "everything", reader);
  CHECK_THAT(run(full_refresh()), Commits("read 2, inserted 2"));
  CHECK_THAT(run(as_reader(full_refresh().with("source.table", "everything"))),
             Commits("read 2, inserted 2"));

  source.run("CREATE POLICY loader ON items FOR SELECT TO " + reader.name + " USING (true)");
  CHECK_THAT(run(as_reader(full_refresh())), Commits("read 2, inserted 2"));
  CHECK_THAT(
      run(as_reader(full_refresh().transform("SELECT * FROM items", "copies").in_database())),
      Commits("read 2, inserted 2"));

  source.run("CREATE POLICY but ON items AS RESTRICTIVE USING (id > 1)");
  CHECK_THAT(run(as_reader(full_refresh())), refused);
}

TEST_CASE_METHOD(SecuredSource, "verify reads a destination under its policies", "[row_security]") {
  const User writer = destination.create_user();
  destination.grant("ALL", "items", writer);
  destination.run(
      "INSERT INTO items VALUES (9); ALTER TABLE items ENABLE ROW LEVEL SECURITY;"
      "CREATE POLICY own ON items USING (id < 5)");
  CHECK_THAT(verify(full_refresh().with("destination.uri", destination.uri(writer))), Exits(0));
}

TEST_CASE_METHOD(SecuredSource, "a destination's policy spares no row in silence",
                 "[row_security]") {
  const User writer = destination.create_user();
  destination.grant("ALL", "items", writer);
  const std::string add = "ALTER TABLE items ADD name text";
  source.run(add + "; UPDATE items SET name = 'new'; DELETE FROM items WHERE id = 2");
  destination.run(add +
                  "; ALTER TABLE items DROP CONSTRAINT items_pkey, ENABLE ROW LEVEL SECURITY;" +
                  "CREATE POLICY adds ON items FOR INSERT WITH CHECK (true)");
  destination.run("GRANT CREATE ON SCHEMA public TO " + writer.name);
  const auto load = [&](const Task& task) {
    return run(task.with("destination.uri", destination.uri(writer)));
  };
  for (const Task& task : {full_refresh(), incremental()}) {
    CHECK_THAT(load(task), Fails("row_error", {"row-level security"}));
  }
  destination.run("CREATE POLICY reads ON items FOR SELECT USING (true)");
  CHECK_THAT(load(full_refresh()), Fails("permission_denied", {"deleting"}));
  destination.run("ALTER TABLE items ADD PRIMARY KEY (id)");
  CHECK_THAT(load(upsert()), Fails("row_error", {"policy"}));
  destination.run("CREATE POLICY updates ON items FOR UPDATE USING (id = 1)");
  CHECK_THAT(load(upsert().with("delete_missing", "true")), Fails("row_error", {"policy"}));
  CHECK(destination.count("name IS NULL") == 2);
  destination.run("CREATE POLICY deletes ON items FOR DELETE USING (true)");
  CHECK_THAT(load(full_refresh()), Commits());
  CHECK(destination.rows() == "1|new");
}

TEST_CASE_METHOD(SecuredSource, "a policy that hides current versions gets them no second one",
                 "[row_security]") {
  source.run("ALTER TABLE items ADD name text");
  destination.create("id int, name text");
  REQUIRE_THAT(run(history()), Commits());
  const User writer = destination.create_user();
  destination.grant("ALL", "items", writer);
  destination.run(
      "ALTER TABLE items ENABLE ROW LEVEL SECURITY;"
      "CREATE POLICY own ON items USING (id = 1) WITH CHECK (true)");
  CHECK_THAT(run(history().with("destination.uri", destination.uri(writer))),
             Fails("row_error", {"row-level security"}));
  CHECK(destination.count() == 2);
}

TEST_CASE_METHOD(SecuredSource, "a watermark of filtered rows is not that of all rows",
                 "[row_security]") {
  destination.run("DELETE FROM items");
  hide("USING (id = 2)");
  REQUIRE_THAT(run(as_reader(incremental()).with("source.row_security", "apply")), Commits());
  CHECK_THAT(run(incremental()), Fails("source_changed", {"row_security"}));
}

}  // namespace
}  // namespace rowlift::test
