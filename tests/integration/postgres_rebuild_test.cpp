// What the operator added to a transform's target on PostgreSQL, when the query's columns change.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

struct RebuiltTarget : Sandbox {
  RebuiltTarget() : Sandbox(postgres()), reader(source.create_user()) {
    source.run(
        "CREATE TABLE facts AS SELECT n AS id, 't' || n AS tenant FROM generate_series(1, 2) n");
    source.run("ALTER DEFAULT PRIVILEGES GRANT SELECT, DELETE ON TABLES TO " + reader.name);
    REQUIRE_THAT(run(selecting("id, tenant")), Commits());
  }

  static Task selecting(const std::string& columns) {
    return full_refresh().transform("SELECT " + columns + " FROM facts", "items").in_database();
  }
  std::string seen_by_reader() {
    return source.run("SET ROLE " + reader.name + "; SELECT tenant FROM items; RESET ROLE");
  }

  User reader;
};

TEST_CASE_METHOD(RebuiltTarget, "a rebuild keeps all that the operator added", "[transform]") {
  source.run(
      "ALTER TABLE items ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON items USING (tenant = "
      "'t1'); REVOKE DELETE ON items FROM " +
      reader.name +
      "; ALTER TABLE items ADD CHECK (id > 0), ALTER tenant SET NOT NULL, ADD loaded date DEFAULT "
      "'2024-01-01', REPLICA IDENTITY FULL, SET (fillfactor = 50); CREATE UNIQUE INDEX ON items "
      "(tenant); COMMENT ON COLUMN items.tenant IS 'who'; CREATE PUBLICATION feed FOR TABLE items");
  if (GENERATE(false, true)) source.run("CREATE VIEW tenants AS SELECT tenant FROM items");
  const auto additions = [&] {
    return source.run(
        "SELECT relacl, relreplident, reloptions, col_description(oid, 2) FROM pg_class WHERE "
        "relname = 'items'; SELECT tablename FROM pg_publication_tables;"
        "SELECT indexdef FROM pg_indexes WHERE tablename = 'items';"
        "SELECT conname FROM pg_constraint WHERE conrelid = 'items'::regclass ORDER BY 1");
  };
  const std::string before = additions();

  for (const std::string columns :
       {"id, tenant, 7 AS added", "0.5 AS added, tenant, id::bigint", "id, tenant"}) {
    CAPTURE(columns);
    const Outcome outcome = run(selecting(columns));
    CHECK_THAT(outcome, Commits("read 2, inserted 2"));
    CHECK(outcome["warnings"] == "[]");
    CHECK(seen_by_reader() == "t1");
    CHECK(additions() == before);
    CHECK(source.run("SELECT " + replace_all(replace_all(columns, "7 AS ", ""), "0.5 AS ", "") +
                     " FROM items") == source.run("SELECT " + columns + " FROM facts"));
    CHECK(source.count("loaded = '2024-01-01'") == 2);
  }
  CHECK(source.columns() == "id; tenant; loaded");
}

TEST_CASE_METHOD(RebuiltTarget, "a rebuild that would lose something is refused", "[transform]") {
  const auto [addition, columns] = GENERATE(table<std::string, std::string>({
      {"CREATE POLICY needed ON items USING (tenant = 't1')", "id"},
      {"CREATE POLICY needed ON items USING (tenant = 't1')", "id, 1 AS tenant"},
      {"ALTER TABLE items ADD CONSTRAINT needed CHECK (id > 0 OR tenant = 't1')", "id"},
      {"CREATE UNIQUE INDEX needed ON items (id, tenant)", "id"},
      {"CREATE PUBLICATION needed FOR TABLE items WHERE (tenant = 't1')", "id"},
      {"ALTER TABLE items ADD needed text GENERATED ALWAYS AS (tenant || '!') STORED", "id"},
  }));
  CAPTURE(addition, columns);
  source.run(addition);

  CHECK_THAT(run(selecting(columns)), Fails("dependent_objects", {"tenant", "needed"}));
  CHECK(source.rows("id, tenant") == "1|t1; 2|t2");
}

TEST_CASE_METHOD(RebuiltTarget, "a rebuild follows the query's order, types and key",
                 "[transform]") {
  source.run("CREATE INDEX by_tenant ON items (tenant)");
  CHECK_THAT(run(selecting("1 AS first, id").with("primary_key_columns", "[id]")),
             Commits() && WarnsOnce("by_tenant"));
  CHECK(source.rows("first, id") == "1|1; 1|2");
  CHECK(source.columns() == "first; id");
  CHECK_THROWS(source.insert("(5, 1)"));

  CHECK_THAT(run(selecting("tenant, NULL::date AS id, 'x' AS first")
                     .with("primary_key_columns", "[tenant]")),
             Commits());
  CHECK(source.rows() == "t1|NULL|x; t2|NULL|x");
  CHECK_THROWS(source.insert("('t1', NULL, NULL)"));
}

TEST_CASE_METHOD(RebuiltTarget, "a target that was altered to match is loaded, in any order",
                 "[transform]") {
  source.on_insert("false", "NULL");
  const Task widened = selecting("7 AS added, id, tenant");
  CHECK_THAT(run(widened), Fails("dependent_objects", {"triggers"}));

  source.run("ALTER TABLE items ADD added int");
  CHECK_THAT(run(widened), Commits());
  CHECK(source.rows() == "1|t1|7; 2|t2|7");
}

}  // namespace
}  // namespace rowlift::test
