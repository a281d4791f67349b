// The user's SQL on PostgreSQL, whose test server is in America/New_York.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

struct ZonedSource : Sandbox {
  ZonedSource() : Sandbox(postgres()) {
    source.create("id int PRIMARY KEY, at timestamptz");
    source.insert("(1, '2024-01-15 02:00')");
  }
};

TEST_CASE_METHOD(ZonedSource, "PostgreSQL runs the user's SQL in the login's zone or the task's",
                 "[time_zone]") {
  const auto [zone, wall_clock] = GENERATE(table<std::string, std::string>({
      {"", "2024-01-14 21:00:00"},
      {"UTC", "2024-01-15 02:00:00"},
      {"Asia/Tokyo", "2024-01-15 11:00:00"},
      {"-03:30", "2024-01-14 22:30:00"},
  }));
  CAPTURE(zone);
  destination.create("id int, at timestamptz, wall timestamp");
  const std::string query = "SELECT *, at::timestamp AS wall FROM items";
  source.run("CREATE VIEW shown AS " + query);
  const Task task = full_refresh().with("source.timezone", zone);
  const std::string row = "1|2024-01-15 02:00:00+00|" + wall_clock;

  for (const Task& reading : {task.query(query), task.with("source.table", "shown"),
                              task.with("source.expressions", "{wall: 'at::timestamp'}")
                                  .with("source.where", "at = '" + wall_clock + "'")
                                  .with("source.parallel", "2")}) {
    CHECK_THAT(run(reading), Commits());
    CHECK(destination.rows() == row);
    CHECK_THAT(verify(reading), Exits(0));
  }

  const Outcome inside = run(task.transform(query, "copies").in_database());
  CHECK(inside["write_path"] == "in_database");
  CHECK(source.run("SELECT * FROM copies") == row);

  CHECK_THAT(run(task.with("post_sql", "UPDATE items SET wall = at")), Commits());
  CHECK(destination.rows() == row);
}

TEST_CASE_METHOD(ZonedSource, "the login's zone and order of dates may be the role's own",
                 "[time_zone]") {
  const User reader = source.create_user();
  source.grant("SELECT", "items", reader);
  source.run("ALTER ROLE " + reader.name + " SET TimeZone = 'Pacific/Auckland'; ALTER ROLE " +
             reader.name + " SET DateStyle = 'SQL, DMY'");
  destination.create("hour int, day date");

  CHECK_THAT(
      run(append()
              .query("SELECT extract(hour FROM at) AS hour, '01/02/2024'::date AS day FROM items")
              .with("source.uri", source.uri(reader))),
      Commits());
  CHECK(destination.rows() == "15|2024-02-01");
}

TEST_CASE_METHOD(ZonedSource, "instants are spelled in UTC, whatever the session's zone",
                 "[time_zone]") {
  const std::string query =
      "SELECT ARRAY[at, 'infinity', NULL, '1800-01-01 00:00+00', '0044-03-15 12:00+00 BC'] AS "
      "list, tstzrange(at, NULL) AS span, ARRAY[tstzrange(at, at + '0.5 s')] AS spans FROM items";
  destination.create("list text, span text, spans text");

  CHECK_THAT(run(append().query(query)), Commits());
  CHECK(destination.rows() == source.run(query));
}

TEST_CASE_METHOD(ZonedSource, "a zoneless time goes into a zoned column as UTC inside the database",
                 "[time_zone][transform]") {
  const std::string query = "SELECT 2 AS id, timestamp '2024-01-15 02:00' AS at";
  CHECK_THAT(run(append().transform(query, "items").in_database()), Commits());
  CHECK(source.count("at = '2024-01-15 02:00+00'") == 2);
}

TEST_CASE_METHOD(ZonedSource, "watermarks, checkpoints and shards do not move with the zone",
                 "[time_zone][watermark]") {
  // Both are 01:30 in New York.
  source.replace("(1, '2024-11-03 05:30'), (2, '2024-11-03 06:30')");
  source.run("INSERT INTO items SELECT n, '2024-01-01'::date + n FROM generate_series(3, 20) n");
  destination.create("id int, at timestamptz PRIMARY KEY");
  const Task task = upsert().query("SELECT * FROM items").with("primary_key_columns", "[at]");

  for (const auto& [shard, zone] : {std::pair("0/2", ""), std::pair("1/2", "Asia/Tokyo")}) {
    CHECK_THAT(rowlift({"run", file(task.with("source.timezone", zone)), "--shard", shard}),
               Commits());
  }
  CHECK(destination.rows() == source.rows());

  destination.run("DELETE FROM items");
  const Outcome outcome = run(
      task.with("name", "parts").with("incremental_column", "at").with("commit_every_rows", "19"));
  CHECK_THAT(outcome, Commits("read 20, inserted 20"));
  CHECK(outcome["watermark/after"] == "2024-11-03 06:30:00+00:00");
}

TEST_CASE_METHOD(ZonedSource, "a window of time is the same on both sides", "[time_zone]") {
  destination.create("id int PRIMARY KEY, at timestamptz");
  destination.insert("(1, '2024-01-15 02:00')");
  const std::string window = "at >= '2024-01-15'";

  CHECK_THAT(run(full_refresh().with("source.where", window).with("destination.where", window)),
             Commits());
  CHECK(destination.rows() == source.rows());
}

}  // namespace
}  // namespace rowlift::test
