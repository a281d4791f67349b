#include <csignal>

#include "harness/pipeline.h"

namespace rowlift::test {
namespace {

const std::string kOwnSlot = " FROM pg_replication_slots WHERE database = current_database()";

struct PostgresBox : PipelineBox {
  PostgresBox() : PipelineBox({postgres(), postgres()}) {}
};

TEST_CASE_METHOD(PostgresBox, "a value reads the same from the snapshot and from pgoutput",
                 "[pipeline][pgoutput]") {
  const std::vector<std::pair<std::string, Strings>> samples = {
      {"boolean", {"t", "f"}},
      {"bigint", {"-9223372036854775808", "0"}},
      {"real", {"1.1", "-Infinity", "1e-45"}},
      {"float8", {"0.1", "NaN", "-0", "5e-324"}},
      {"numeric", {"-0.00100", "NaN", "12345678901234567890123456789012345678901234567890.5"}},
      {"money", {"-1234567.89", "0.05"}},
      {"char(5)", {"ab", ""}},
      {"text", {"tab\tand \\ and é", ""}},
      {"bytea", {"\\x00ff5c", ""}},
      {"date", {"4713-01-01 BC", "5874897-12-31", "-infinity"}},
      {"time", {"24:00:00", "00:00:00.000001"}},
      {"timetz", {"01:02:03+04"}},
      {"timestamp", {"0044-03-15 12:00:00.5 BC", "294276-12-31 23:59:59", "infinity"}},
      {"timestamptz", {"2024-03-31 02:30:00+02", "0001-01-01 00:00:00+00 BC"}},
      {"interval", {"1 year -2 days 00:00:03.5"}},
      {"uuid", {"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}},
      {"json", {R"({"b": 1,  "a": 1.10})"}},
      {"jsonb", {R"({"n": 12345678901234567890.123456789})"}},
      {"varbit", {"101", ""}},
      {"inet", {"10.0.0.1", "::1/64"}},
      {"mood", {"sad"}},
      {"positive", {"5"}},
      {"int[]", {"[0:1]={1,NULL}", "{{1,2},{3,4}}"}},
      {"timestamptz[]", {"{2024-01-01 00:00+05}"}},
      {"int4range", {"[1,5)", "empty"}},
      {"point", {"(0.1,2)"}},
  };
  source.run("CREATE TYPE mood AS ENUM ('sad'); CREATE DOMAIN positive AS int CHECK (VALUE > 0)");
  Strings definitions;
  Strings columns;
  std::vector<Strings> rows(4);
  for (const auto& [type, values] : samples) {
    columns.push_back("c" + std::to_string(columns.size()));
    definitions.push_back(columns.back() + " " + type);
    for (size_t row = 0; row < rows.size(); ++row) {
      rows[row].push_back(row < values.size() ? "'" + values[row] + "'" : "NULL");
    }
  }
  source.create("id serial PRIMARY KEY, " + join(definitions, ", "));
  const auto insert_samples = [&] {
    for (const Strings& row : rows) source.insert("(DEFAULT, " + join(row, ", ") + ")");
  };
  insert_samples();
  REQUIRE_THAT(catch_up(), Streams("snapshot 4"));
  insert_samples();
  REQUIRE_THAT(catch_up(), Streams("inserted 4"));

  for (const std::string& column : columns) {
    CHECK(mirrored("id, " + column) ==
          source.run("SELECT id, " + column + " FROM items ORDER BY 1"));
  }
}

TEST_CASE_METHOD(PostgresBox, "a long value that an update leaves alone stays intact",
                 "[pipeline][pgoutput]") {
  source.create("id int PRIMARY KEY, size int, body text");
  source.run("ALTER TABLE items ALTER body SET STORAGE EXTERNAL");
  if (GENERATE(false, true)) source.run("ALTER TABLE items REPLICA IDENTITY FULL");
  source.generate(700, "n, 0, repeat(n || 'x', 5000)");
  REQUIRE_THAT(catch_up(), Streams());
  source.run(
      "UPDATE items SET size = 1; UPDATE items SET id = -1 WHERE id = 1;"
      "UPDATE items SET id = -2 WHERE id = -1; DELETE FROM items WHERE id = 2;"
      "INSERT INTO items VALUES (1, 2, 'short')");

  CHECK_THAT(catch_up(), Streams());
  const std::string digest = "md5(string_agg(items::text, '' ORDER BY id))";
  CHECK(mirrored(digest) == source.run("SELECT " + digest + " FROM items"));
}

TEST_CASE_METHOD(PostgresBox, "pre-flight asks for the replica identity that a table needs",
                 "[pipeline][pgoutput]") {
  const auto [columns, entry] = GENERATE(table<std::string, std::string>({
      {"id int PRIMARY KEY", change_log()},
      {"id int PRIMARY KEY, body text", change_log("items", "log", "onDelete: skip")},
      {"id int", change_log("items", "log", "onDelete: skip")},
      {"id int PRIMARY KEY, code int UNIQUE", mirror("items", "items", "primaryKey: code")},
  }));
  source.create(columns);
  tables = entry;

  CHECK_THAT(catch_up(), Stops("source_not_ready", {"ALTER TABLE items REPLICA IDENTITY FULL"}));
  CHECK(source.number("SELECT count(*) FROM pg_publication") == 0);
  source.run("ALTER TABLE items REPLICA IDENTITY FULL");
  CHECK_THAT(catch_up(), Streams());
}

TEST_CASE_METHOD(PostgresBox, "an ordinary user is told each grant", "[pipeline][pgoutput]") {
  source.create("id int PRIMARY KEY");
  const User user = source.create_user();
  write("user.yaml", replace_all(read(file()), source.uri(), source.uri(user)));
  const auto run = [&] { return rowlift({"run", "--until-caught-up", "user.yaml"}); };

  for (const std::string grant : {"ALTER ROLE", "GRANT SELECT", "CREATE PUBLICATION"}) {
    const Outcome outcome = run();
    REQUIRE_THAT(outcome, Stops("permission_denied", {grant}));
    source.run(outcome["error/hint"].substr(outcome["error/hint"].find(grant)));
  }
  CHECK_THAT(run(), Streams());
}

TEST_CASE_METHOD(PostgresBox, "a partitioned table is followed as one", "[pipeline][pgoutput]") {
  source.create("id int PRIMARY KEY, name text", "PARTITION BY RANGE (id)");
  source.run("CREATE TABLE low PARTITION OF items FOR VALUES FROM (0) TO (10)");
  source.insert("(1, 'a'), (2, 'b')");
  REQUIRE_THAT(catch_up(), Streams("snapshot 2"));
  source.run(
      "CREATE TABLE high (name text, id int NOT NULL);"
      "ALTER TABLE items ATTACH PARTITION high FOR VALUES FROM (10) TO (20);"
      "UPDATE items SET id = 11 WHERE id = 1; UPDATE items SET name = 'c'");

  CHECK_THAT(catch_up(), Streams());
  CHECK(mirrored("id, name") == "2|c; 11|c");
}

TEST_CASE_METHOD(PostgresBox, "rows that COPY loads together have positions of their own",
                 "[pipeline][pgoutput]") {
  create("id int");
  tables = change_log();
  REQUIRE_THAT(catch_up(), Streams());
  source.run("COPY items FROM STDIN;\n1\n2\n3\n\\.\nSELECT 1");

  CHECK_THAT(catch_up(), Streams("inserted 3"));
  CHECK(in_sink("SELECT count(DISTINCT pos) FROM log") == "3");
  CHECK(logged("id") == "1; 2; 3");
}

TEST_CASE_METHOD(PostgresBox, "a gap in the log takes a re-sync, or else state reset",
                 "[pipeline][pgoutput]") {
  source.create("id int PRIMARY KEY");
  const bool resyncs = GENERATE(true, false);
  source_keys = "slotName: " + name + (resyncs ? "" : ", resync: false");
  REQUIRE_THAT(catch_up(), Streams());
  wait_until("the slot to be free", [&] { return source.run("SELECT active" + kOwnSlot) == "f"; });
  const std::string drop = "SELECT pg_drop_replication_slot('$slot');";
  const std::string insert = "INSERT INTO items VALUES (1);";
  const std::string gap = GENERATE_COPY(
      drop + insert,
      drop + insert + "SELECT pg_create_logical_replication_slot('$slot', 'pgoutput')",
      "ALTER PUBLICATION $slot DROP TABLE items;" + insert,
      "DROP TABLE items; CREATE TABLE items (id int PRIMARY KEY);" + insert);
  source.run(replace_all(gap, "$slot", name));

  if (!resyncs) {
    CHECK_THAT(catch_up(), Stops("position_lost", {"state reset"}));
    CHECK_THAT(catch_up(), Stops("position_lost"));
    CHECK_THAT(state("reset"), Exits(0));
    CHECK(source.number("SELECT count(*)" + kOwnSlot) == 0);
  }
  CHECK_THAT(catch_up(), Streams("snapshot 1"));
  source.insert("(2)");
  CHECK_THAT(catch_up(), Streams("inserted 1"));
  CHECK(mirrored("id") == "1; 2");
}

TEST_CASE_METHOD(PostgresBox, "another slot name is refused, since the old slot would stay",
                 "[pipeline][pgoutput]") {
  source.create("id int PRIMARY KEY");
  REQUIRE_THAT(catch_up(), Streams());
  source_keys = "slotName: " + name;

  CHECK_THAT(catch_up(), Stops("position_lost", {"source.slotName"}));
  CHECK(source.number("SELECT count(*)" + kOwnSlot) == 1);
}

TEST_CASE_METHOD(PostgresBox, "the slot advances while the followed tables are idle",
                 "[pipeline][pgoutput]") {
  source.create("id int PRIMARY KEY");
  Following pipeline = follow();
  pipeline.wait_for_log();
  source.run("CREATE TABLE elsewhere AS SELECT generate_series(1, 100000)");
  const std::string head = source.run("SELECT pg_current_wal_flush_lsn()");

  wait_until("the slot to advance", [&] {
    return source.run("SELECT confirmed_flush_lsn >= '" + head + "'" + kOwnSlot) == "t";
  });
  CHECK_THAT(pipeline.stop(SIGTERM), Streams(""));
}

TEST_CASE_METHOD(PostgresBox, "a large table's snapshot comes in order, over one connection or two",
                 "[pipeline][pgoutput]") {
  create("id int PRIMARY KEY, filler text");
  // A row for each page, and some stripes of pages with none.
  source.run(
      "ALTER TABLE items SET (fillfactor = 10);"
      "INSERT INTO items SELECT n, repeat('x', 700) FROM generate_series(1, 2560) n;"
      "DELETE FROM items WHERE id BETWEEN 500 AND 1499");
  const bool scans_ranges = GENERATE(true, false);
  if (!scans_ranges) source.run("ALTER DATABASE " + source.name() + " SET enable_tidscan = off");
  tables = change_log();

  CHECK_THAT(catch_up(), Streams("snapshot 1560"));
  CHECK(logged("id") == source.rows("id"));
}

TEST_CASE_METHOD(PostgresBox, "state adopt accepts a new name and a new type",
                 "[pipeline][pgoutput]") {
  source.create("id int PRIMARY KEY, size int");
  source_keys = "resync: false, slotName: " + name;
  REQUIRE_THAT(catch_up(), Streams());
  name += "_renamed";
  CHECK_THAT(catch_up(), Stops("source_changed", {"state adopt"}));
  CHECK_THAT(state("adopt"), Exits(0));
  CHECK_THAT(catch_up(), Streams());

  source.run("ALTER TABLE items ALTER size TYPE bigint; INSERT INTO items VALUES (1, 5000000000)");
  CHECK_THAT(catch_up(), Stops("schema_drift", {"from integer to bigint"}));
  in_sink("ALTER TABLE items ALTER size TYPE bigint");
  CHECK_THAT(state("adopt"), Exits(0));
  CHECK_THAT(catch_up(), Streams("inserted 1"));
  CHECK(mirrored("size") == "5000000000");
}

}  // namespace
}  // namespace rowlift::test
