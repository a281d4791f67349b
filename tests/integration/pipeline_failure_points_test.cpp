#include "harness/pipeline.h"

namespace rowlift::test {
namespace {

// Each change adds a row, and counts up the version of row 0.
class DyingBox : public PipelineBox {
 public:
  explicit DyingBox(const Route& route) : PipelineBox(route), sink_(route.to) {
    create("id int PRIMARY KEY, version int");
    source.insert("(0, 0)");
  }

  // Gives each point a new target in each write mode, so that it strikes in that one's snapshot.
  void die_in_snapshots() {
    Strings points = commit_points(sink_);
    points.insert(points.end(),
                  {"attached", "target_created", "snapshot_copied", "snapshot_published"});
    for (const std::string& point : points) {
      for (const bool appends : {true, false}) {
        CAPTURE(point, appends);
        const std::string target = point + (appends ? "_log" : "_mirror");
        tables = appends ? change_log("items", target) : mirror("items", target);
        die_and_recover(point);
        appends ? check_log(target) : check_mirror(target);
      }
    }
  }

  void die_in_stream() {
    tables = change_log() + mirror();
    REQUIRE_THAT(catch_up(), Streams());
    Strings points = commit_points(sink_);
    points.insert(points.end(), {"before_commit", "before_acknowledge", "columns_added"});
    for (const std::string& point : points) {
      CAPTURE(point);
      if (point == "columns_added") source.run("ALTER TABLE items ADD extra int");
      die_and_recover(point);
      check_log("log");
      check_mirror("items");
    }
  }

 private:
  void change() {
    const std::string next = std::to_string(++changes_);
    source.run("BEGIN; INSERT INTO items (id, version) VALUES (" + next +
               ", 0); UPDATE items SET version = " + next + " WHERE id = 0; COMMIT");
  }

  void die_and_recover(const std::string& point) {
    change();
    die_at(*this, file(), point);
    change();
    REQUIRE_THAT(catch_up(), Streams());
  }

  void check_mirror(const std::string& table) {
    CHECK(mirrored("id, version", table) == source.rows("id, version"));
  }

  void check_log(const std::string& table) {
    CHECK(in_sink("SELECT id FROM " + table + " WHERE op = 'insert' ORDER BY id") ==
          source.rows("id"));
    const std::string logged_versions =
        in_sink("SELECT version FROM " + table + " WHERE id = 0 ORDER BY pos");
    Strings versions;
    for (int at = std::stoi(logged_versions); at <= changes_; ++at)
      versions.push_back(std::to_string(at));
    CHECK(logged_versions == join(versions, "; "));
  }

  Server sink_;
  int changes_ = 0;
};

std::vector<Route> routes_into_each_sink() {
  std::vector<Route> all = some_pipeline_routes();
  all.push_back({postgres(), mysql()});
  return all;
}

TEST_CASE("a pipeline recovers from dying at each of its failure points", "[pipeline][points]") {
  DyingBox box(EACH(runs_long_form() ? pipeline_routes() : routes_into_each_sink()));
  box.die_in_snapshots();
  box.die_in_stream();
}

TEST_CASE("a pipeline into Iceberg recovers from dying at each of its failure points",
          "[iceberg][points]") {
  DyingBox box({postgres(), iceberg()});
  box.die_in_snapshots();
  box.die_in_stream();
}

}  // namespace
}  // namespace rowlift::test
