#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

void create_by_ddl(Sandbox& box, const Task& task) {
  const Outcome ddl = box.rowlift({"ddl", box.file(task)});
  REQUIRE_THAT(ddl, Exits(0, {"CREATE TABLE"}));
  REQUIRE(box.destination.tables().empty());
  box.destination.run(ddl.out);
}

void fill_postgres(Database& source) {
  source.create(
      "id bigint PRIMARY KEY, small smallint NOT NULL, exact numeric, money numeric(12,2), single "
      "real,"
      "ratio float8, flag boolean, bits bit(11), code char(3), title varchar(20000), body text,"
      "photo bytea, born date, alarm time, span interval, wall timestamp, moment timestamptz,"
      "token uuid, document jsonb, numbers int[], address inet");
  source.insert(
      "(9223372036854775807, -32768, 12345678901234567890.000000000000000012345, 1.25, 1234567.875,"
      "0.30000000000000004, true, B'10100000001', 'abc', repeat('😀', 20000), repeat('é', 70000),"
      R"('\x00ff', '1000-01-01', '23:59:59.999999', '1 month 3 days 900 hours', '9999-12-31 23:59:59.999999',)"
      R"('2040-01-01 00:00:00.5+00', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": [1]}', '{1,NULL}', '192.0.2.1'))");
}

void fill_mysql(Database& source) {
  source.create(
      "id bigint unsigned PRIMARY KEY, small smallint unsigned NOT NULL, flag tinyint(1), exact "
      "decimal(65,30),"
      "single float, ratio double, bits bit(11), title varchar(9) CHARACTER SET latin1, body "
      "longtext, photo blob,"
      "born date, span time(6), wall datetime(6), moment timestamp(6) NULL, vintage year, mood "
      "enum('z','it''s'),"
      "tags set('a','b'), document json");
  source.insert(
      "(18446744073709551615, 40000, 7, 0.000000000000000012345, 1234567.875, "
      "0.30000000000000004e0, b'10100000001',"
      "'é€', repeat('😀', 20000), x'00ff', '1000-01-01', '-838:59:58.5', '9999-12-31 "
      "23:59:59.999999',"
      R"('2024-03-10 02:30:00.5', 2155, 'it''s', 'a,b', '{"a": [1]}'))");
}

TEST_CASE("the table that ddl proposes holds every value, and gives it back", "[ddl]") {
  Sandbox box(EACH(routes()));
  (box.source.is_postgres() ? fill_postgres : fill_mysql)(box.source);
  create_by_ddl(box, upsert());

  const Outcome there = box.run(upsert());
  CHECK_THAT(there, Commits("read 1, inserted 1"));
  CHECK(there["warnings"] == "[]");
  CHECK(box.destination.columns() == box.source.columns());

  // A numeric with no declared scale cannot bring its trailing zeros back from MySQL.
  if (box.source.is_postgres()) box.source.run("ALTER TABLE items ALTER exact TYPE numeric(60,25)");
  CHECK_THAT(box.run(upsert()
                         .with("source.uri", box.destination.uri())
                         .with("destination.uri", box.source.uri())),
             Commits("read 1, unchanged 1"));
}

TEST_CASE("ddl widens unsigned integers for PostgreSQL", "[ddl]") {
  Sandbox box(EACH(routes(Family::mysql, Family::postgres)));
  box.source.create("small smallint unsigned, big bigint unsigned");
  create_by_ddl(box, append());

  CHECK(box.destination.run("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE "
                            "attrelid = 'items'::regclass AND attnum > 0 ORDER BY attnum") ==
        "integer; numeric(20,0)");
}

TEST_CASE("ddl gives each mode the tables, keys and columns that it needs", "[ddl]") {
  Sandbox box(EACH(routes()));
  const std::string mode = EACH(modes());
  CAPTURE(mode);
  box.source.create("id varchar(9) PRIMARY KEY, label text");
  box.source.insert("('a', 'x')");
  const Task task = Task(mode).with("column_map", "{label: name}");
  create_by_ddl(box, task);
  const std::string tables = box.destination.tables();
  const std::string columns = box.destination.columns();
  CHECK(tables == (mode == "incremental" ? "_rowlift_state; items" : "items"));

  CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));
  box.source.run("UPDATE items SET label = 'y'");
  if (mode != "append") CHECK_THAT(box.run(task), Commits());
  CHECK(box.destination.tables() == tables);
  CHECK(box.destination.columns() == columns);
}

TEST_CASE("ddl keeps text keys apart that the source keeps apart", "[ddl]") {
  Sandbox box(EACH(routes(Family::postgres, Family::mysql)));
  box.source.create("id text PRIMARY KEY");
  box.source.insert("('a'), ('A'), ('a '), ('á')");
  create_by_ddl(box, upsert());

  CHECK_THAT(box.run(upsert()), Commits("read 4, inserted 4"));
}

TEST_CASE("ddl includes custom history columns", "[ddl][history]") {
  Sandbox box(EACH(engines()));
  box.source.create("id int, name text");
  box.source.insert("(1, 'a')");
  const Task task = history()
                        .with("history_columns_mode", "custom")
                        .with("is_current_column", "live")
                        .with("effective_date_column", "since")
                        .with("expired_date_column", "until")
                        .with("current_expired_date", "9999-12-31");
  create_by_ddl(box, task);

  CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));
  CHECK(box.destination.columns() == "id; name; live; since; until");
}

}  // namespace
}  // namespace rowlift::test
