// The zone of the user's SQL on MySQL.

#include "harness/global_setting.h"
#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

// Gives logins Berlin's zone as it was in 2024. Its clocks went back on 27 October at 01:00 UTC.
GlobalSetting log_in_at_berlin(Database& database) {
  database.run(
      "INSERT IGNORE INTO mysql.time_zone VALUES (9001, 'N');"
      "INSERT IGNORE INTO mysql.time_zone_name VALUES ('Europe/Berlin', 9001);"
      "INSERT IGNORE INTO mysql.time_zone_transition_type VALUES (9001, 0, 3600, 0, 'CET'), "
      "(9001, 1, 7200, 1, 'CEST');"
      "INSERT IGNORE INTO mysql.time_zone_transition VALUES (9001, 1711846800, 1), "
      "(9001, 1729990800, 0)");
  return {database, "time_zone", "'Europe/Berlin'"};
}

const char* const kAroundTheShift =
    "(1, '2024-10-26 22:30:00'), (2, '2024-10-27 00:30:00.5'), (3, '2024-10-27 01:30:00.5'), "
    "(4, NULL)";
const char* const kWithBerlinDays =
    "1|2024-10-26 22:30:00.000000|2024-10-27; 2|2024-10-27 00:30:00.500000|2024-10-27; "
    "3|2024-10-27 01:30:00.500000|2024-10-27; 4|NULL|NULL";

TEST_CASE("MySQL runs the user's SQL in the login's zone, and instants arrive exactly",
          "[time_zone]") {
  Sandbox box(EACH(engines(Family::mysql)));
  const GlobalSetting berlin = log_in_at_berlin(box.source);
  const std::string query = "SELECT id, at, cast(at AS date) AS day FROM items";
  box.create("id int, at $instant NULL", "id int, at $instant NULL, day date");
  box.source.insert(kAroundTheShift);
  box.source.run("CREATE VIEW dated AS " + query);

  for (const Task& task :
       {full_refresh().query(query), full_refresh().with("source.table", "dated"),
        full_refresh().with("source.expressions", "{day: 'date(at)'}")}) {
    INFO(task.yaml());
    CHECK_THAT(box.run(task), Commits());
    CHECK(box.destination.rows() == kWithBerlinDays);
    CHECK_THAT(box.verify(task), Exits(0));
  }
  const Outcome inside = box.run(full_refresh().transform(query, "copied").in_database());
  CHECK(inside["write_path"] == "in_database");
  CHECK(box.source.run("SELECT * FROM copied ORDER BY id") == kWithBerlinDays);
}

TEST_CASE("a MySQL expression that yields an instant keeps its meaning in a zone", "[time_zone]") {
  Sandbox box(EACH(engines(Family::mysql)));
  const GlobalSetting berlin = log_in_at_berlin(box.source);
  box.create("id int, at $instant NULL", "id int, at $instant NULL, earlier $instant NULL");
  box.source.insert("(1, '2024-07-01 00:00:00'), (2, '2024-07-02 00:00:00')");

  CHECK_THAT(
      box.run(full_refresh().with("source.expressions", "{earlier: 'lag(at) OVER (ORDER BY id)'}")),
      Commits());
  CHECK(box.destination.rows("id, earlier") == "1|NULL; 2|2024-07-01 00:00:00.000000");
}

TEST_CASE("a MySQL query that cannot tell the zone keeps computed instants exact", "[time_zone]") {
  Sandbox box(EACH(engines(Family::mysql)));
  const GlobalSetting berlin = log_in_at_berlin(box.source);
  box.create("id int, at $instant NULL", "at $instant NULL");
  box.source.insert(kAroundTheShift);

  CHECK_THAT(box.run(full_refresh().query(
                 "SELECT max(i.at) AS at FROM items i WHERE at IS NOT NULL GROUP BY id > 0")),
             Commits());
  CHECK(box.destination.rows() == "2024-10-27 01:30:00.500000");
}

TEST_CASE("a MySQL watermark in the repeated hour loses no row and doubles none",
          "[time_zone][watermark]") {
  Sandbox box(EACH(engines(Family::mysql)));
  const GlobalSetting berlin = log_in_at_berlin(box.source);
  box.create("id int, at $instant NULL, KEY (at)");
  const std::string day = "date(at) = '2024-10-27'";
  const Task by_time = incremental().with("incremental_column", "at");
  const Task task =
      GENERATE_REF(by_time.with("source.where", day),
                   by_time.query("SELECT * FROM items WHERE at > :watermark AND " + day));
  INFO(task.yaml());

  // On the wall these read 00:30, 02:40, 02:10 and 02:50.
  for (const char* at : {"26 22:30", "27 00:40", "27 01:10", "27 01:50"}) {
    box.source.insert("(1, '2024-10-" + std::string(at) + ":00')");
    const Outcome outcome = box.run(task);
    CHECK_THAT(outcome, Commits());
    CHECK(outcome["rows_inserted"] == "1");
  }
  CHECK(box.destination.rows("at") == box.source.rows("at"));
}

TEST_CASE("shards of a MySQL instant are the same in every zone", "[time_zone][shards]") {
  Sandbox box(EACH(engines(Family::mysql)));
  box.create("id timestamp NOT NULL PRIMARY KEY");
  box.source.generate(40, "timestamp '2024-01-01 00:00:00' + INTERVAL n HOUR");
  const auto first_shard = [&](const Task& task) {
    box.destination.run("DELETE FROM items");
    CHECK_THAT(box.rowlift({"run", box.file(task), "--shard", "0/2"}), Commits());
    return box.destination.rows();
  };

  CHECK(first_shard(upsert().with("source.where", "year(id) > 2000")) == first_shard(upsert()));
}

TEST_CASE("source.timezone is the zone of the user's SQL on MySQL", "[time_zone]") {
  Sandbox box(EACH(engines(Family::mysql)));
  box.create("id int, at $instant NULL", "id int, at $instant NULL, hour int");
  box.source.insert("(1, '2024-01-01 00:00:00')");
  const Task hourly = full_refresh().query("SELECT id, at, hour(at) AS hour FROM items");

  // The test servers have no zone tables, but Tokyo's offset never changes.
  for (const auto& [zone, hour] : {std::pair{"UTC", "0"}, {"-03:00", "21"}, {"Asia/Tokyo", "9"}}) {
    CHECK_THAT(box.run(hourly.with("source.timezone", zone)), Commits());
    CHECK(box.destination.rows() == "1|2024-01-01 00:00:00.000000|" + std::string(hour));
  }
  CHECK_THAT(box.run(hourly.with("source.timezone", "America/Halifax")),
             Fails("query_failed", {"America/Halifax", "mysql_tzinfo_to_sql"}));
  CHECK_THAT(box.run(full_refresh()
                         .query("SELECT id, at FROM items WHERE id > 0 ORDER BY at")
                         .with("source.timezone", "America/Halifax")),
             Commits());
}

TEST_CASE("hooks run in the zone of a MySQL destination's login, and rows in UTC", "[time_zone]") {
  Sandbox box(EACH(engines(Family::mysql)));
  const GlobalSetting berlin = log_in_at_berlin(box.source);
  box.create("id int, at $instant NULL");
  box.source.insert("(2, '2024-01-01 12:00:00')");
  const Task task =
      append()
          .with("pre_sql", R"y(["INSERT INTO items VALUES (1, '2024-01-01 12:00')"])y")
          .with("post_sql", R"y(["INSERT INTO items VALUES (3, '2024-07-01 12:00')"])y");

  CHECK_THAT(box.run(task), Commits());
  CHECK(box.destination.rows("id, hour(at)") == "1|11; 2|12; 3|10");
}

}  // namespace
}  // namespace rowlift::test
