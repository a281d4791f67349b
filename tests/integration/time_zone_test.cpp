// Every test server runs in a zone of its own, none of them UTC.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

const Task kNewYork = append().with("source.timezone", "America/New_York");

TEST_CASE("servers in different zones shift nothing", "[time_zone]") {
  Sandbox box(EACH(routes()));
  box.set_variable("TZ", "Asia/Tokyo");
  box.create("wall $datetime, moment $instant");
  box.source.insert("('2024-03-10 02:30:00', '2024-03-10 02:30:00')");

  CHECK_THAT(box.run(GENERATE(append(), kNewYork)), Commits());
  CHECK(box.destination.count("wall = '2024-03-10 02:30:00' AND moment = '2024-03-10 02:30:00'") ==
        1);
}

TEST_CASE("source.timezone is the zone of zoneless times, both ways", "[time_zone]") {
  Sandbox box(EACH(routes()));
  box.create("id int, a $datetime, b $instant", "id int, a $instant, b $datetime");
  box.source.insert(
      "(1, '2024-01-15 12:00:00', '2024-01-15 12:00:00'), (2, '2024-07-15 12:00:00', '2024-07-15 "
      "12:00:00')");

  const Outcome outcome = box.run(kNewYork);
  CHECK_THAT(outcome, Commits());
  CHECK(outcome["warnings"] == "[]");
  CHECK(box.destination.rows("id, extract(hour FROM a), extract(hour FROM b)") == "1|17|7; 2|16|8");
}

TEST_CASE("a skipped local time is an error, and a repeated one takes the earlier", "[time_zone]") {
  Sandbox box(EACH(routes()));
  box.create("id int, seen $datetime", "id int PRIMARY KEY, seen $instant");

  box.source.insert("(4242, '2024-03-10 02:30:00')");
  CHECK_THAT(box.run(kNewYork), Fails("row_error", {"4242", "seen"}));

  box.source.replace("(1, '2024-11-03 01:30:00')");
  CHECK_THAT(box.run(kNewYork), Commits() && WarnsOnce("seen"));
  CHECK(box.destination.count("seen = '2024-11-03 05:30:00'") == 1);
}

TEST_CASE("the watermark stays in the source's own terms", "[time_zone][watermark]") {
  Sandbox box(EACH(routes()));
  box.create("id int, seen $datetime", "id int, seen $instant");
  box.source.insert("(1, '2024-01-15 12:00:00')");
  const Task task = kNewYork.with("load_mode", "incremental").with("incremental_column", "seen");

  CHECK(box.run(task)["watermark/after"] == "2024-01-15 12:00:00");
  box.source.insert("(2, '2024-01-15 12:00:01')");
  CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));
}

}  // namespace
}  // namespace rowlift::test
