#include "harness/gate.h"
#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

const char* const kStampedColumns = "id int PRIMARY KEY, stamp $datetime";

Task by_stamp(const Task& task) { return task.with("incremental_column", "stamp"); }

TEST_CASE("the plain boundary of incremental lies strictly after the watermark", "[watermark]") {
  Sandbox box(EACH(routes()));
  box.create(kStampedColumns);
  box.source.insert("(1, '2024-01-01 00:00:00.123456'), (2, '2024-01-01 00:00:00')");
  const Task task = by_stamp(incremental()).with("on_late_row", "ignore");

  const Outcome first = box.run(task);
  CHECK_THAT(first, Commits("read 2, inserted 2"));
  CHECK(first["watermark"] == R"({"after":"2024-01-01 00:00:00.123456","before":null})");
  CHECK(first["warnings"] == "[]");

  const Outcome idle = box.run(task);
  CHECK_THAT(idle, Commits(""));
  CHECK(idle["watermark/before"] == "2024-01-01 00:00:00.123456");
  CHECK(idle["watermark/after"] == "2024-01-01 00:00:00.123456");

  box.source.insert(
      "(3, '2024-01-01 00:00:00.123456'), (4, '2024-01-01 00:00:00.123457'), (5, '2024-01-02')");
  const Outcome third = box.run(task);
  CHECK_THAT(third, Commits("read 2, inserted 2"));
  CHECK(third["watermark/after"] == "2024-01-02 00:00:00");
  CHECK(box.destination.rows("id") == "1; 2; 4; 5");
}

TEST_CASE("incremental upserts when it has a key", "[watermark]") {
  Sandbox box(EACH(routes()));
  box.create(kStampedColumns);
  box.source.insert("(1, '2024-01-01'), (2, '2024-01-01')");
  const Task task = by_stamp(incremental()).with("primary_key_columns", "id");

  CHECK_THAT(box.run(task), Commits("read 2, inserted 2"));
  box.source.run("UPDATE items SET stamp = '2024-01-02' WHERE id = 1");
  CHECK_THAT(box.run(task), Commits("read 1, updated 1"));
  CHECK(box.destination.count("stamp = '2024-01-02'") == 1);
}

TEST_CASE("a look-back lands a row that committed late", "[watermark]") {
  Sandbox box(EACH(routes()));
  box.create(kStampedColumns);
  box.source.insert("(1, '2024-01-01 12:00:00')");
  const Task task = by_stamp(upsert()).with("on_late_row", "ignore");
  CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));

  box.source.insert("(2, '2024-01-01 11:55:00'), (3, '2024-01-01 11:54:59.999999')");
  CHECK_THAT(box.run(task), Commits("read 1, unchanged 1"));

  // With its newest row gone, the source offers only older stamps.
  box.source.run("DELETE FROM items WHERE id = 1");
  const Outcome late = box.run(task.with("lookback_seconds", "300"));
  CHECK_THAT(late, Commits("read 1, inserted 1"));
  CHECK(late["watermark/after"] == "2024-01-01 12:00:00");
  CHECK(box.destination.rows("id") == "1; 2");
}

TEST_CASE("a watermark keeps the order and the precision of its type", "[watermark]") {
  Sandbox box(EACH(engines()));
  struct Case {
    std::string type;
    std::string lower;
    std::string mark;
    std::string higher;
  };
  const std::string single = box.source.pick("real", "float");
  int number = 0;
  for (const Case& values : std::vector<Case>{
           {"int", "-10", "-9", "0"},
           {"bigint", "9", "9007199254740992", "9007199254740993"},
           {box.source.pick("numeric(20)", "bigint unsigned"), "1", "18446744073709551614",
            "18446744073709551615"},
           {"decimal(40,20)", "9.5", "10.00000000000000000001", "10.00000000000000000002"},
           {single, "0.05", "0.1", "0.10000001"},
           {single, "1", "1234567.875", "1234568"},
           {"double precision", "0.1", "0.3", "0.30000000000000004"},
           {"date", "'2023-12-31'", "'2024-01-01'", "'2024-01-02'"},
           {"$instant", "'2024-11-03 05:45:00'", "'2024-11-03 06:15:00'",
            "'2024-11-03 06:15:00.000001'"},
           {"varchar(9)", "'a'", R"('it''s\')", "'j'"},
           // The source's collation puts 'a' before 'B', where bytes would not.
           {box.source.pick("text COLLATE \"und-x-icu\"", "varchar(9)"), "'a'", "'B'", "'c'"}}) {
    CAPTURE(values.type, values.mark);
    box.create("id int, stamp " + values.type);
    const Task task = by_stamp(incremental()).with("name", "case" + std::to_string(++number));
    box.source.insert("(1, " + values.mark + "), (2, " + values.lower + ")");
    CHECK_THAT(box.run(task), Commits("read 2, inserted 2"));
    box.source.insert("(3, " + values.higher + ")");
    CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));
    CHECK(box.destination.rows("id") == "1; 2; 3");
  }
}

TEST_CASE("a zoned watermark is reported in UTC", "[watermark]") {
  Sandbox box(EACH(routes()));
  box.create("id int, stamp $instant");
  box.source.insert("(1, '2024-03-10 02:30:00')");

  CHECK(box.run(by_stamp(incremental()))["watermark/after"] == "2024-03-10 02:30:00+00:00");
}

TEST_CASE("a numeric column looks back by as many units", "[watermark]") {
  Sandbox box(EACH(routes()));
  box.create("id int PRIMARY KEY");
  box.source.insert("(100)");
  const Task task = upsert().with("incremental_column", "id").with("lookback_seconds", "10");

  CHECK(box.run(task)["watermark/after"] == "100");
  box.source.insert("(89), (90)");
  CHECK_THAT(box.run(task), Commits("read 2, inserted 1, unchanged 1"));
}

TEST_CASE("the watermark applies on top of a filter or a query", "[watermark]") {
  Sandbox box(EACH(routes()));
  box.create("id int");
  box.source.insert("(1), (2), (50)");
  const Task task = GENERATE(
      incremental().with("source.where", "id = 1 OR id < 10 -- small"),
      incremental().query("SELECT id FROM items WHERE id = 1 OR id < 10;"),
      incremental().query(
          "WITH small AS (SELECT * FROM items WHERE id < 10)\nSELECT * FROM small -- all"));

  CHECK(box.run(task)["watermark/after"] == "2");
  box.source.insert("(3)");
  CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));
  CHECK(box.destination.rows() == "1; 2; 3");
}

TEST_CASE("a first run reads every row of a query that computes with its watermark",
          "[watermark]") {
  Sandbox box(EACH(engines()));
  box.create("id bigint PRIMARY KEY, stamp $datetime");
  box.source.insert("(-5, '1900-01-01'), (2, '2024-01-01')");
  const std::string hour_before =
      box.source.pick(":watermark::timestamp - interval '1 hour'", ":watermark - INTERVAL 1 HOUR");
  CHECK_THAT(box.run(by_stamp(upsert()).query("SELECT * FROM items WHERE stamp >= " + hour_before)),
             Commits("read 2, inserted 2"));
  const std::string ten_before = box.source.pick(":watermark::bigint - 10", ":watermark - 10");
  CHECK_THAT(box.run(upsert()
                         .with("name", "by_id")
                         .with("incremental_column", "id")
                         .query("SELECT * FROM items WHERE id >= " + ten_before)),
             Commits("read 2, unchanged 2"));
}

// Each row comes to meet the condition while the first run is held in its read.
TEST_CASE("a condition on the clock loses no row and doubles none", "[watermark]") {
  Sandbox box(EACH(engines(Family::mysql)));
  box.create("id int PRIMARY KEY, code varchar(9), stamp $datetime",
             "id int, code varchar(9), stamp $datetime");
  Task task = incremental()
                  .with("incremental_column", "code")
                  .with("source.where", "stamp < UTC_TIMESTAMP(6)");
  if (GENERATE(false, true)) task = task.with("commit_every_rows", "1");
  Gate gate(box.destination, "NEW.id = 1");
  box.source.insert("(1, 'a', '2024-01-01'), (2, 'b', UTC_TIMESTAMP(6) + INTERVAL 1 SECOND)");
  Call run = box.start(task);
  gate.wait_for(run);
  while (box.source.count("stamp < UTC_TIMESTAMP(6)") < 2) box.source.run("DO SLEEP(0.05)");
  gate.open();
  CHECK_THAT(run.finish(), Commits());
  CHECK_THAT(box.run(task), Commits());
  CHECK(box.destination.rows("id") == "1; 2");
}

TEST_CASE("a source with no snapshot gives each row once", "[watermark]") {
  Sandbox box(EACH(engines(Family::mysql)));
  box.source.create("id int PRIMARY KEY", "ENGINE=MyISAM");
  box.destination.create("id int");
  box.source.insert("(1), (3), (5)");
  const Task task = incremental().with("commit_every_rows", "1");
  Gate gate(box.destination, "NEW.id = 1");
  Call run = box.start(task);
  gate.wait_for(run);
  box.source.insert("(0), (4), (6)");
  gate.open();
  CHECK_THAT(run.finish(), Commits());
  CHECK_THAT(box.run(task), Commits());
  CHECK(box.destination.rows() == box.source.rows());
}

TEST_CASE("a failed run leaves the watermark, and a rejected row moves it", "[watermark][skip]") {
  Sandbox box(EACH(routes()));
  box.create("id int, name varchar(20)", "id int, name varchar(3)");
  box.source.insert("(1, 'a')");
  CHECK_THAT(box.run(incremental()), Commits());

  box.source.insert("(2, 'b'), (3, 'too long')");
  CHECK_THAT(box.run(incremental()), Fails("row_error"));
  CHECK(box.state("show", incremental())["watermark"] == "1");

  const Outcome skipped = box.run(incremental().skipping());
  CHECK_THAT(skipped, Commits("read 2, inserted 1, failed 1"));
  CHECK(skipped["watermark/after"] == "3");
}

TEST_CASE("a column that makes a poor plain boundary gets a warning", "[watermark]") {
  Sandbox box(EACH(engines()));
  std::string subject;
  SECTION("for its NULLs") {
    box.create(kStampedColumns);
    box.source.insert("(1, NULL), (2, '2024-01-01')");
    subject = "NULL";
  }
  SECTION("for a value in the future") {
    box.create(kStampedColumns);
    box.source.insert("(1, '2999-01-01')");
    subject = "2999-01-01";
  }
  SECTION("for holding dates or whole seconds") {
    box.create("id int, stamp " + std::string(GENERATE("date", "timestamp(0)")));
    box.source.insert("(1, '2024-01-01')");
    subject = "own value";
  }
  CHECK_THAT(box.run(by_stamp(incremental()).with("on_late_row", "ignore")),
             Commits() && WarnsOnce(subject));
  CHECK(box.destination.count() == box.source.count());
}

}  // namespace
}  // namespace rowlift::test
