// Deletes, slices, expressions, hooks, dated history and backfills.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

// One into each engine, which is one from each too.
std::vector<Route> job_routes() {
  return {{mysql(), postgres()}, {postgres(), mariadb()}, {mariadb(), mysql()}};
}

Outcome run_with(Sandbox& box, const Task& task, Strings flags) {
  flags.insert(flags.begin(), {"run", box.file(task)});
  return box.rowlift(flags);
}

TEST_CASE("delete_missing removes the keys that the source has lost, up to a limit", "[deletes]") {
  Sandbox box(EACH(engines()));
  box.create("id int PRIMARY KEY, name varchar(20), seen int",
             "id int PRIMARY KEY, name varchar(5), seen int");
  box.source.insert("(1, 'a', 1), (2, 'b', 2), (3, 'c', 3), (4, 'd', 4)");
  const bool by_watermark = GENERATE(false, true);
  const Task task = upsert()
                        .with("delete_missing", "true")
                        .with("incremental_column", by_watermark ? "seen" : "")
                        .skipping();
  REQUIRE_THAT(box.run(task), Commits("read 4, inserted 4"));

  box.source.replace("(1, 'a', 1), (4, 'far too long', 5), (5, 'e', 5)");
  CHECK_THAT(box.run(task),
             Commits(by_watermark ? "read 2, inserted 1, deleted 2, failed 1"
                                  : "read 3, inserted 1, unchanged 1, deleted 2, failed 1"));
  CHECK(box.destination.rows("id, name") == "1|a; 4|d; 5|e");

  box.source.replace("(1, 'a', 1)");
  CHECK_THAT(box.run(task), Fails("too_many_deleted_rows", {"2 of the 3", "50"}));
  CHECK(box.destination.count() == 3);
  CHECK(box.run(task.with("max_deleted_percent", "67"))["rows_deleted"] == "2");
  CHECK(box.destination.rows("id") == "1");
}

TEST_CASE("delete_missing cascades nowhere, and overlooks keys that cannot be stored",
          "[deletes]") {
  Sandbox box(EACH(job_routes()));
  box.create("id bigint, seen int", "id int PRIMARY KEY, seen int");
  box.source.insert("(1, 1), (2, 2), (3, 3), (99999999999, 0), (NULL, 0)");
  const Task task = upsert().with("delete_missing", "true").with("incremental_column", "seen");
  REQUIRE_THAT(box.run(task.skipping()), Commits("read 5, inserted 3, failed 2"));
  box.destination.run(
      "CREATE TABLE children (parent int, FOREIGN KEY (parent) REFERENCES items (id) ON DELETE "
      "CASCADE); INSERT INTO children VALUES (1)");

  box.source.run("DELETE FROM items WHERE id = 2");
  CHECK_THAT(box.run(task), Commits("read 1, unchanged 1, deleted 1"));
  box.source.run("DELETE FROM items WHERE id = 1");
  CHECK_THAT(box.run(task), Fails("row_still_referenced", {"children"}));
  CHECK(box.destination.run("SELECT * FROM children") == "1");
}

TEST_CASE("three tenants share a table and refresh independently", "[slices]") {
  Sandbox box(EACH(job_routes()));
  const std::string mode = GENERATE("full_refresh", "upsert", "historical_upsert");
  CAPTURE(mode);
  const bool keeps_history = mode == "historical_upsert";
  box.destination.create("tenant varchar(3) NOT NULL, id int NOT NULL, name varchar(9)" +
                         std::string(keeps_history ? "" : ", PRIMARY KEY (tenant, id)"));
  Task task = Task(mode)
                  .with("name", "${TENANT}")
                  .with("source.table", "of_${TENANT}")
                  .with("source.expressions", R"({tenant: "'${TENANT}'"})")
                  .with("destination.where", "tenant = '${TENANT}' -- ours");
  if (mode == "upsert")
    task = task.with("primary_key_columns", "[tenant, id]").with("delete_missing", "true");
  if (keeps_history)
    task = task.with("natural_key_columns", "[tenant, id]").with("expire_missing", "true");
  const std::string file = box.file(task);
  const auto refresh = [&](const std::string& tenant) {
    box.set_variable("TENANT", tenant);
    return box.rowlift({"run", file});
  };
  for (const std::string tenant : {"a", "b", "c"}) {
    box.source.run("CREATE TABLE of_" + tenant +
                   " (id int PRIMARY KEY, name varchar(9)); INSERT INTO of_" + tenant +
                   " VALUES (1, 'x'), (2, 'y')");
    REQUIRE_THAT(refresh(tenant), Commits("read 2, inserted 2"));
  }

  box.source.run("DELETE FROM of_b WHERE id = 1; UPDATE of_b SET name = 'new'; DELETE FROM of_c");
  const Outcome outcome = refresh("b");
  CHECK_THAT(outcome, Commits(keeps_history      ? "read 1, inserted 1, expired 2"
                              : mode == "upsert" ? "read 1, updated 1, deleted 1"
                                                 : "read 1, inserted 1, deleted 2"));
  CHECK(box.destination.run("SELECT tenant, id, name FROM items " +
                            std::string(keeps_history ? "WHERE is_current" : "") +
                            " ORDER BY 1, 2") == "a|1|x; a|2|y; b|2|new; c|1|x; c|2|y");
}

TEST_CASE("a run cannot write outside destination.where", "[slices]") {
  Sandbox box(EACH(job_routes()));
  box.create("id int PRIMARY KEY, tenant varchar(3)");
  box.destination.insert("(1, 'b'), (2, 'a'), (9, NULL)");
  box.source.insert("(1, 'a'), (3, 'a'), (4, 'b'), (5, NULL)");
  const Task task =
      GENERATE(full_refresh(),
               upsert().with("delete_missing", "true").with("max_deleted_percent", "100"))
          .with("destination.where", "tenant = 'a'");

  CHECK_THAT(box.run(task), Fails("row_error", {"id = 4", "outside destination.where"}));
  CHECK_THAT(box.run(task.with("source.columns", "[id]")),
             Fails("column_not_found", {"destination.where", "source.expressions"}));
  CHECK_THAT(box.run(task.skipping()), Commits("read 4, inserted 1, deleted 1, failed 3"));
  CHECK(box.destination.rows() == "1|b; 3|a; 9|NULL");
}

TEST_CASE("an emptied slice is noticed, though other tenants have rows", "[slices]") {
  Sandbox box(EACH(engines()));
  box.create("id int, tenant varchar(3)");
  box.destination.insert("(7, 'b')");
  box.source.insert("(1, 'a')");
  const Task task = incremental().with("destination.where", "tenant = 'a'");
  REQUIRE_THAT(box.run(task), Commits("read 1, inserted 1"));

  CHECK_THAT(box.run(task.with("destination.where", "tenant = 'b'")), Fails("source_changed"));
  box.destination.run("DELETE FROM items WHERE tenant = 'a'");
  CHECK_THAT(box.run(task), Fails("destination_reset"));
}

TEST_CASE("expressions add and mask columns, of a table or a query", "[expressions]") {
  Sandbox box(EACH(engines()));
  box.create("id int PRIMARY KEY, email varchar(40)",
             "id int PRIMARY KEY, email varchar(40), twice bigint");
  box.source.insert("(1, 'a'), (2, 'skip'), (3, 'b')");
  const Task task =
      GENERATE(upsert().with("source.where", "email <> 'skip'"),
               upsert().query("SELECT * FROM items WHERE email <> 'skip'"))
          .with("source.expressions",
                R"~({EMAIL: "concat('*', upper(email))", twice: "id * 2 -- of the source's"})~")
          .with("incremental_column", "twice");
  CHECK_THAT(box.run(task), Commits("read 2, inserted 2"));
  CHECK(box.destination.rows() == "1|*A|2; 3|*B|6");
  CHECK_THAT(box.run(task), Commits("read 1, unchanged 1"));

  // The source's key says nothing about the values that replace it.
  CHECK_THAT(box.run(task.without("incremental_column").with("source.expressions", "{id: 7}")),
             Commits("read 2, inserted 1, deduplicated 1"));
}

TEST_CASE("pre_sql and post_sql share the load's transaction", "[hooks]") {
  Sandbox box(EACH(job_routes()));
  box.create("id int");
  box.source.insert("(1), (2)");
  box.destination.run("CREATE TABLE audit (step varchar(9) PRIMARY KEY, seen int)");
  const auto note = [](const std::string& step) {
    return "INSERT INTO audit SELECT '" + step + "', count(*) FROM items";
  };
  const Task task = incremental().with("pre_sql", note("pre") + ";");

  CHECK_THAT(box.run(task.with("post_sql", "[" + json_quote(note("post")) + ", " +
                                               json_quote(note("pre")) + "]")),
             Fails("query_failed", {"post_sql, statement 2"}));
  CHECK(box.destination.run("SELECT count(*) FROM audit") == "0");
  CHECK(box.destination.count() == 0);
  CHECK_THAT(box.run(task.with("post_sql", note("post"))), Commits("read 2, inserted 2"));
  CHECK(box.destination.run("SELECT * FROM audit ORDER BY seen") == "pre|0; post|2");
}

TEST_CASE("a time zone that pre_sql sets shifts no value", "[hooks]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name $instant");
  box.source.insert("(1, '2024-01-01 12:00:00')");
  const Task task = history().with(
      "pre_sql", box.destination.pick("SET TIME ZONE 'Asia/Tokyo'", "SET time_zone = '+09:00'"));
  CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));
  CHECK(box.destination.count(
            "name = '2024-01-01 12:00:00' AND row_effective_dt > now() - INTERVAL '1' HOUR") == 1);
}

TEST_CASE("a procedure in pre_sql may return rows, but may not commit", "[hooks]") {
  Sandbox box(EACH(engines(Family::mysql)));
  box.create("id int");
  box.source.insert("(1)");
  box.destination.run("CREATE PROCEDURE talks() SELECT 1; CREATE PROCEDURE commits() COMMIT");

  CHECK_THAT(box.run(append().with("pre_sql", "CALL commits()")),
             Exits(1, {"pre_sql, statement 1", "ended the transaction"}));
  CHECK_THAT(box.run(append().with("pre_sql", "CALL talks()")), Commits("read 1, inserted 1"));
  CHECK(box.destination.rows() == "1");
}

TEST_CASE("a query places the watermark itself", "[placed]") {
  Sandbox box(EACH(engines()));
  const bool is_time = GENERATE(false, true);
  const auto at = [&](int step) {
    return is_time ? "'0001-01-0" + std::to_string(step + 1) + "'" : std::to_string(step);
  };
  const std::string type = is_time ? "$datetime" : box.source.pick("int", "int unsigned");
  box.create("id int PRIMARY KEY, seen " + type + ", noted " + type,
             "id int PRIMARY KEY, seen " + type + ", label varchar(20)");
  box.source.insert("(1, " + at(0) + ", " + at(0) + "), (2, " + at(2) + ", " + at(0) + "), (3, " +
                    at(1) + ", NULL)");
  const Task task = upsert()
                        .query(
                            "SELECT id, seen, ':watermark' AS label FROM items WHERE seen > "
                            ":watermark OR noted > :watermark")
                        .with("incremental_column", "seen")
                        .with("delete_missing", "true");
  const Outcome first = box.run(task);
  CHECK_THAT(first, Commits("read 3, inserted 3"));
  CHECK_THAT(box.run(task), Commits(""));

  // No bound of rowlift's own hides the row, and it does not move the watermark back.
  box.source.run("UPDATE items SET noted = " + at(3) +
                 " WHERE id = 1; DELETE FROM items WHERE id = 3");
  const Outcome third = box.run(task);
  CHECK_THAT(third, Commits("read 1, unchanged 1, deleted 1"));
  CHECK(third["watermark/after"] == first["watermark/after"]);
  CHECK(box.destination.rows("id, label") == "1|:watermark; 2|:watermark");
}

TEST_CASE("versions are dated by the source, and some columns are overwritten",
          "[history][dated]") {
  Sandbox box(EACH(job_routes()));
  const std::string type = GENERATE("$datetime", "date");
  box.create(
      "id int, name varchar(9), phone varchar(9), changed $datetime",
      "id int, name varchar(9), phone varchar(9), live int, since " + type + ", until " + type);
  const Task task = history()
                        .with("history_columns_mode", "custom")
                        .with("is_current_column", "live")
                        .with("effective_date_column", "since")
                        .with("expired_date_column", "until")
                        .with("on_schema_drift", "ignore")
                        .with("effective_date_from", "changed")
                        .with("overwrite_columns", "[phone]")
                        .with("expire_missing", "true")
                        .skipping();
  const auto versions = [&] {
    return box.destination.run(
        "SELECT id, name, phone, live, CAST(since AS date), CAST(until AS date) FROM items WHERE "
        "id < 4 ORDER BY id, since");
  };
  box.source.insert(
      "(1, 'a', '1', '2024-01-01 23:00:00'), (2, 'b', '2', '2024-01-02'), (3, 'c', '3', "
      "'2024-01-03'), (4, 'd', '4', '2024-01-04')");
  REQUIRE_THAT(box.run(task), Commits("read 4, inserted 4"));

  box.source.replace(
      "(1, 'new', '10', '2024-02-01 12:00:00'), (1, 'older', '9', '2024-01-20'), (2, 'b', '20', "
      "'2024-02-02'), (3, 'early', '3', '2023-01-01'), (5, 'e', '5', NULL)");
  CHECK_THAT(box.run(task.with("max_deleted_percent", "24")),
             Fails("too_many_deleted_rows", {"expire 1 of the 4"}));
  CHECK_THAT(box.run(task),
             Commits("read 5, inserted 1, updated 1, expired 2, deduplicated 1, failed 2"));
  CHECK(versions() ==
        "1|a|1|0|2024-01-01|2024-02-01; 1|new|10|1|2024-02-01|NULL; 2|b|20|1|2024-01-02|NULL; "
        "3|c|3|1|2024-01-03|NULL");

  // A key that comes back with its old date starts after its old version's end.
  box.source.insert("(4, 'd', '4', '2024-01-04')");
  CHECK(box.run(task)["rows_inserted"] == "1");
  CHECK(box.destination.run("SELECT count(*) FROM items a JOIN items b ON a.id = b.id AND a.live = "
                            "0 AND b.live = 1 AND a.until <= b.since") == "2");
}

TEST_CASE("rows that a history table adopts are dated by the source's column", "[history][dated]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name varchar(9), changed $datetime");
  box.destination.insert("(1, 'a', '2024-01-01')");
  box.source.insert("(1, 'b', '2024-02-01')");
  CHECK_THAT(box.run(history().with("effective_date_from", "changed")),
             Commits("read 1, inserted 1, expired 1"));
  CHECK(
      box.destination.rows("name, CAST(row_effective_dt AS date), CAST(row_expired_dt AS date)") ==
      "a|2024-01-01|2024-02-01; b|2024-02-01|NULL");
}

TEST_CASE("a backfill loads its range and leaves the watermark", "[backfill]") {
  Sandbox box(EACH(job_routes()));
  box.create("id int PRIMARY KEY, name varchar(9), seen date");
  box.source.insert(
      "(1, 'a', '2024-01-01'), (2, 'a', '2024-01-02'), (3, 'a', '2024-01-03'), (4, 'a', NULL)");
  const Task task = upsert().with("incremental_column", "seen");
  CHECK_THAT(run_with(box, task, {"--to", "2024-01-02"}), Commits("read 1, inserted 1"));
  CHECK(box.state("show", task)["watermark"] == "null");
  REQUIRE_THAT(box.run(task), Commits("read 4, inserted 3, unchanged 1"));

  box.source.run("UPDATE items SET name = 'b'; INSERT INTO items VALUES (5, 'b', '2024-01-05')");
  CHECK_THAT(run_with(box, task, {"--from", "2024-01-02", "--to", "2024-01-03"}),
             Commits("read 1, updated 1"));
  CHECK_THAT(run_with(box, task, {"--from", "2024-01-04"}), Commits("read 1, inserted 1"));
  CHECK(box.destination.rows("id, name") == "1|a; 2|b; 3|a; 4|a; 5|b");
  CHECK(box.state("show", task)["watermark"] == "2024-01-03");

  CHECK_THAT(run_with(box, task, {"--from", "2024-01-03", "--to", "2024-01-02"}), Fails("usage"));
  CHECK_THAT(run_with(box, task, {"--from", "1' OR '1"}), Fails("type_mismatch", {"--from"}));
  CHECK_THAT(run_with(box, upsert(), {"--from", "1"}), Fails("usage", {"incremental_column"}));

  const Outcome reload = run_with(box, task, {"--full-reload"});
  CHECK_THAT(reload, Commits("read 5, updated 3, unchanged 2"));
  CHECK(reload["watermark/after"] == "2024-01-05");
}

TEST_CASE("a reload or backfill never doubles rows, nor erases history", "[backfill]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name varchar(9)");
  box.source.insert("(1, 'a'), (2, 'a'), (3, 'a')");
  REQUIRE_THAT(box.run(incremental()), Commits());
  CHECK_THAT(run_with(box, incremental(), {"--full-reload"}), Fails("would_double_rows"));
  CHECK_THAT(run_with(box, append(), {"--full-reload"}), Fails("would_double_rows"));
  const Strings second_row = {"--from", "2", "--to", "3"};
  CHECK_THAT(run_with(box, incremental(), second_row), Fails("would_double_rows"));
  box.destination.run("DELETE FROM items WHERE id = 2");
  CHECK_THAT(run_with(box, incremental(), second_row), Commits("read 1, inserted 1"));
  box.destination.run("DELETE FROM items");
  CHECK_THAT(run_with(box, incremental(), {"--full-reload"}), Commits("read 3, inserted 3"));

  const Task versions = history().with("incremental_column", "id");
  box.source.run("UPDATE items SET name = 'b' WHERE id = 1");
  CHECK_THAT(run_with(box, versions, {"--full-reload"}),
             Commits("read 3, inserted 1, unchanged 2, expired 1"));
  CHECK(box.destination.rows("id, name") == "1|a; 1|b; 2|a; 3|a");
}

}  // namespace
}  // namespace rowlift::test
