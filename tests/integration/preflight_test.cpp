#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

void create_one_row(Sandbox& box) {
  box.create("id int, name varchar(20)", "id int PRIMARY KEY, name varchar(20)");
  box.source.insert("(1, 'new')");
  box.destination.insert("(9, 'old')");
}

// `plan` makes the same checks, and neither command writes.
void check_refusal(Sandbox& box, const Task& task, const Fails& refusal) {
  const std::string before = box.destination.tables() + box.destination.rows();
  const Outcome outcome = box.run(task);
  CHECK_THAT(outcome, refusal);
  CHECK_FALSE(outcome["error/hint"].empty());
  CHECK(outcome["error/retryable"] == "false");
  CHECK_THAT(box.plan(task), Exits(1));
  CHECK(box.destination.tables() + box.destination.rows() == before);
}

TEST_CASE("missing tables and columns are refused", "[preflight]") {
  Sandbox box(EACH(engines()));
  create_one_row(box);
  const Fails no_table("table_not_found", {"absent"});
  const Fails no_column("column_not_found", {"absent"});

  check_refusal(box, full_refresh().with("source.table", "absent"), no_table);
  check_refusal(box, incremental().with("destination.table", "absent"), no_table);
  check_refusal(box, full_refresh().with("source.columns", "[id, absent]"), no_column);
  check_refusal(box, upsert().with("primary_key_columns", "absent"), no_column);
  check_refusal(box, incremental().with("incremental_column", "absent"), no_column);
  check_refusal(box, history().with("tracked_columns", "absent"), no_column);
  check_refusal(box, full_refresh().query("SELECT FROM WHERE"), Fails("query_failed", {"syntax"}));
}

TEST_CASE("a required column that the source lacks is refused", "[preflight]") {
  Sandbox box(EACH(engines()));
  box.create("id int", "id int, required int NOT NULL");
  check_refusal(box, append(), Fails("missing_column", {"required"}));
}

TEST_CASE("types that cannot convert are refused", "[preflight]") {
  Sandbox box(EACH(routes()));
  for (const Strings& types : {Strings{"date", "int"}, {"bigint", "$datetime"}, {"int", "date"}}) {
    box.create("payload " + types[0], "payload " + types[1]);
    check_refusal(box, append(), Fails("type_mismatch", {"payload"}));
  }
}

TEST_CASE("a key needs a unique index on exactly its columns", "[preflight]") {
  Sandbox box(EACH(engines()));
  Strings indexes = {"CREATE INDEX loose ON items (id)",
                     "CREATE UNIQUE INDEX wide ON items (id, amount)"};
  if (box.destination.is_postgres()) {
    indexes.emplace_back("CREATE UNIQUE INDEX partial ON items (id) WHERE amount > 0");
    indexes.emplace_back("CREATE UNIQUE INDEX computed ON items (lower(id))");
  } else {
    indexes.emplace_back("CREATE UNIQUE INDEX prefix ON items (id(3))");
  }
  for (const std::string& index : indexes) {
    CAPTURE(index);
    box.create("id varchar(9), amount int");
    box.destination.run(index);
    check_refusal(box, upsert(), Fails("no_unique_index", {"UNIQUE"}));
  }
}

TEST_CASE("an index whose build failed does not count", "[preflight]") {
  Sandbox box(postgres());
  box.create("id int");
  box.destination.insert("(1), (1)");
  REQUIRE_THROWS(box.destination.run("CREATE UNIQUE INDEX CONCURRENTLY ON items (id)"));
  check_refusal(box, upsert(), Fails("no_unique_index"));
}

TEST_CASE("missing privileges are refused with the GRANT", "[preflight]") {
  Sandbox box(EACH(engines()));
  create_one_row(box);
  const Fails denied("permission_denied", {"GRANT"});

  const User reader = box.source.create_user();
  box.source.grant("INSERT", "items", reader);
  check_refusal(box, append().with("source.uri", box.source.uri(reader)),
                Fails("permission_denied", {"items"}));

  const User loader = box.destination.create_user();
  const std::string uri = box.destination.uri(loader);
  box.destination.grant("SELECT", "items", loader);
  check_refusal(box, append().with("destination.uri", uri), denied);
  box.destination.grant("INSERT", "items", loader);
  check_refusal(box, upsert().with("destination.uri", uri), denied);
  check_refusal(box, full_refresh().with("destination.uri", uri), denied);

  CHECK_THAT(box.run(append().with("destination.uri", uri)), Commits("read 1, inserted 1"));
  box.destination.grant("UPDATE", "items", loader);
  CHECK_THAT(box.run(upsert().with("destination.uri", uri)), Commits("read 1, unchanged 1"));
}

TEST_CASE("a destination that cannot roll back is refused", "[preflight]") {
  Sandbox box(EACH(engines(Family::mysql)));
  create_one_row(box);
  box.destination.run("ALTER TABLE items ENGINE = MyISAM");
  check_refusal(box, full_refresh(), Fails("unsupported_table", {"MyISAM", "InnoDB"}));
}

TEST_CASE("a view is refused as a destination", "[preflight]") {
  Sandbox box(EACH(engines()));
  create_one_row(box);
  box.destination.run("CREATE VIEW front AS SELECT * FROM items");
  check_refusal(box, full_refresh().with("destination.table", "front"),
                Fails("unsupported_table", {"view"}));
}

TEST_CASE("the source table is refused as a destination, under any name", "[preflight]") {
  Sandbox box(EACH(engines()));
  create_one_row(box);
  const User reader = box.destination.create_user();
  box.destination.grant("SELECT", "items", reader);
  const std::string alias = replace_all(box.destination.uri(reader), "127.0.0.1", "127.1");

  check_refusal(box,
                full_refresh()
                    .with("source.uri", alias)
                    .with("source.table", box.destination.schema() + ".items"),
                Fails("same_table"));
}

TEST_CASE("the source is only read", "[preflight]") {
  Sandbox box(postgres());
  create_one_row(box);

  CHECK(box.run(append().query("DELETE FROM items RETURNING *")).exit_status > 0);
  CHECK(box.run(append().query("SELECT * FROM items; DELETE FROM items")).exit_status > 0);
  CHECK(box.source.count() == 1);
}

TEST_CASE("a value that the source itself cuts does not pass in silence", "[preflight]") {
  Sandbox box(EACH(engines(Family::mysql)));
  box.create("name text", "name longtext");
  box.source.generate(300, "repeat('x', 5000)");

  const Outcome outcome =
      box.run(append().query("SELECT group_concat(name SEPARATOR '') AS name FROM items"));
  const bool arrived = box.destination.rows("length(name)") == "1500000";
  CAPTURE(outcome);
  CHECK((arrived || outcome.exit_status == 1));
}

TEST_CASE("plan prints the mapping, the watermark and the SQL, and writes nothing", "[plan]") {
  Sandbox box(EACH(routes()));
  box.create("id int, label varchar(20)", "id int PRIMARY KEY, title varchar(20)");
  box.source.insert("(4242, 'a')");
  const Task task = upsert().with("column_map", "{label: title}").with("incremental_column", "id");

  const Outcome first = box.plan(task);
  CHECK_THAT(first, Exits(0, {"label", "title", "SELECT"}));
  CHECK_FALSE(contains(first.printed(), box.source.server().password));
  CHECK(box.destination.tables() == "items");
  CHECK(box.destination.count() == 0);

  CHECK_THAT(box.run(task), Commits());
  CHECK(contains(box.plan(task).out, "4242"));
}

TEST_CASE("plan adds no history columns and creates no target", "[plan]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name varchar(20)");

  CHECK_THAT(box.plan(history()), Exits(0, {"is_current"}));
  CHECK_THAT(box.plan(full_refresh().transform("SELECT id FROM items", "target")),
             Exits(0, {"target"}));
  CHECK(box.destination.columns() == "id; name");
  CHECK(box.destination.tables() == "items");
}

}  // namespace
}  // namespace rowlift::test
