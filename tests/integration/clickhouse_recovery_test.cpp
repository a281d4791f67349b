#include <csignal>

#include "harness/pipeline.h"

namespace rowlift::test {
namespace {

// A constraint makes the server refuse one step of a commit, which leaves the sink just as a crash
// before that step would.
class RecoveryBox : public PipelineBox {
 public:
  RecoveryBox() : PipelineBox({postgres(), clickhouse()}) {
    create("id int PRIMARY KEY, name text");
    tables = change_log();
  }

  void fail_at(const std::string& table, const std::string& allowed) {
    in_sink("ALTER TABLE " + table + " ADD CONSTRAINT crash CHECK " + allowed);
    REQUIRE_THAT(catch_up(), Stops("query_failed", {"crash"}));
    in_sink("ALTER TABLE " + table + " DROP CONSTRAINT crash");
  }
  void fail_after_announcing(const std::string& what) {
    fail_at("_rowlift_pipelines", "kind = 'writer' OR position(value, '\"" + what + "\":') > 0");
  }

  std::string sink_tables() { return in_sink("SHOW TABLES"); }
};

TEST_CASE_METHOD(RecoveryBox, "a block that was announced lands once", "[clickhouse]") {
  REQUIRE_THAT(catch_up(), Streams());
  source.insert("(1, 'a'), (2, 'b')");
  SECTION("if it had not landed") {
    fail_at("log", "id < 0");
    CHECK(logged("id").empty());
  }
  SECTION("if it had") {
    fail_after_announcing("block");
    CHECK(logged("id") == "1; 2");
  }
  SECTION("if it had, and the state is adopted") {
    fail_after_announcing("block");
    REQUIRE_THAT(state("adopt"), Exits(0));
  }
  source.insert("(3, 'c')");
  REQUIRE_THAT(catch_up(), Streams());
  CHECK(logged("id") == "1; 2; 3");
}

TEST_CASE_METHOD(RecoveryBox, "a block that ended inside a transaction is gathered again",
                 "[clickhouse]") {
  REQUIRE_THAT(catch_up(), Streams());
  source.generate(50'000, "n, repeat('x', 1000)");
  fail_after_announcing("block");
  const long landed = std::stol(in_sink("SELECT count() FROM log"));
  CHECK((landed > 0 && landed < 50'000));
  REQUIRE_THAT(catch_up(), Streams());
  CHECK(in_sink("SELECT count(), uniqExact(id) FROM log") == "50000|50000");
}

TEST_CASE_METHOD(RecoveryBox, "a mirror's rows may land twice", "[clickhouse]") {
  tables = mirror();
  source.insert("(1, 'old'), (2, 'b')");
  REQUIRE_THAT(catch_up(), Streams());
  source.run("BEGIN; DELETE FROM items; INSERT INTO items VALUES (1, 'new'); COMMIT");
  fail_at("_rowlift_pipelines", "kind = 'writer'");
  CHECK(mirrored("id, name") == "1|new");
  source.insert("(3, 'c')");
  REQUIRE_THAT(catch_up(), Streams());
  CHECK(mirrored("id, name") == "1|new; 3|c");
}

TEST_CASE_METHOD(RecoveryBox, "a snapshot is published whole and once", "[clickhouse]") {
  const bool is_log = GENERATE(true, false);
  const std::string target = is_log ? "log" : "items";
  if (!is_log) tables = mirror();
  REQUIRE_THAT(catch_up(), Streams());
  REQUIRE_THAT(state("reset"), Exits(0));
  source.insert("(1, 'a'), (2, 'b')");

  std::string counters = "inserted 1";
  SECTION("if it was not announced, it is taken again") {
    fail_at("_rowlift_pipelines", "kind = 'writer'");
    CHECK(in_sink("SELECT count() FROM " + target) == "0");
    counters = "snapshot 3";
  }
  SECTION("if it was, it is kept") { fail_after_announcing("snapshot"); }
  CHECK(contains(sink_tables(), "_rowlift_snapshot_"));

  source.insert("(3, 'c')");
  REQUIRE_THAT(catch_up(), Streams(counters));
  CHECK(in_sink("SELECT id FROM " + target + " ORDER BY id") == "1; 2; 3");
  CHECK(sink_tables() == "_rowlift_pipelines; " + target);
}

TEST_CASE_METHOD(RecoveryBox, "a writer that has been replaced writes no more", "[clickhouse]") {
  Following first = follow();
  first.wait_for_log();
  // What another process claims once this one has been silent for too long.
  in_sink(
      "INSERT INTO _rowlift_pipelines (kind, target, value, term, step) "
      "VALUES ('writer', 'log', 'successor', 4000000000000, 1)");
  source.insert("(1, 'a')");
  first.wait_for_log({"Another process"});
  CHECK(contains(first.stop(SIGTERM).err, "Another process is writing"));
  REQUIRE_THAT(catch_up(), Streams());
  CHECK(logged("id") == "1");
}

TEST_CASE_METHOD(RecoveryBox, "a killed writer's targets are free at once", "[clickhouse]") {
  Following first = follow();
  first.wait_for_log();
  first.stop(SIGKILL);
  source.insert("(1, 'a')");
  CHECK_THAT(catch_up(), Streams("inserted 1"));
}

TEST_CASE_METHOD(RecoveryBox, "versions from another log never hide a change", "[clickhouse]") {
  tables = mirror();
  REQUIRE_THAT(catch_up(), Streams());
  REQUIRE_THAT(state("reset"), Exits(0));
  source.insert("(1, 'a')");
  const std::string insert = "INSERT INTO items SELECT 1, 'far', bitShiftLeft(toUInt128(1), 120), ";
  SECTION("a tombstone") { in_sink(insert + "1"); }
  SECTION("a row") {
    in_sink(insert + "0");
    source_keys = "snapshotMode: none";
    CHECK_THAT(catch_up(), Stops("destination_reset", {"seq", "snapshotMode"}));
    source_keys.clear();
  }
  REQUIRE_THAT(catch_up(), Streams());
  CHECK(mirrored("id, name") == "1|a");
}

}  // namespace
}  // namespace rowlift::test
