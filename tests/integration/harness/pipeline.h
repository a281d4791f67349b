#pragma once

#include <catch2/catch.hpp>
#include <memory>
#include <optional>
#include <string>

#include "harness/clickhouse.h"
#include "harness/iceberg.h"
#include "harness/sandbox.h"

namespace rowlift::test {

// Every kind of source into every kind of sink but Iceberg, whose cases are tagged [iceberg].
std::vector<Route> pipeline_routes();
// The fewest routes that take in every source, and every sink but Iceberg.
std::vector<Route> some_pipeline_routes();

// The failure points inside a commit to this sink.
Strings commit_points(const Server& sink);
// Runs a pipeline until it kills itself at the point, and fails the test if it never gets there.
void die_at(const Workspace& workspace, const std::string& file, const std::string& point);

// Entries of `tables`. `more` holds further keys, as in "onDelete: skip".
std::string mirror(const std::string& source = "items", const std::string& target = "items",
                   const std::string& more = "");
// In `append`, with the columns `op`, `phase` and `pos`.
std::string change_log(const std::string& source = "items", const std::string& target = "log",
                       const std::string& more = "");

// A pipeline that runs until it is told to stop.
class Following {
 public:
  Following(const Workspace& workspace, const std::string& file)
      : call_(workspace.launch({"run", file})) {}

  // Until its log has one of these, or it has ended.
  void wait_for_log(const Strings& phrases = {": following"});
  void signal(int number) const { call_.signal(number); }
  bool has_ended() { return call_.has_ended(); }
  Outcome stop(int signal);
  Outcome finish();

 private:
  Call call_;
  std::string log_;
};

// An empty source, an empty sink of any kind, and a pipeline between them.
class PipelineBox : public Workspace {
 public:
  explicit PipelineBox(const Route& route);
  ~PipelineBox();

  // Makes a table whose deleted rows the log carries whole.
  void create(const std::string& columns, const std::string& table = "items");

  // The parts of the file. Keys are written as in "snapshotMode: none".
  std::string name = unique_name("pipeline");
  std::string tables = mirror();
  std::string source_keys;
  std::string sink_keys;

  std::string sink_section() const;  // Its keys, between braces.
  std::string file() const;
  Outcome catch_up() const { return rowlift({"run", "--until-caught-up", file()}); }
  Following follow() const { return {*this, file()}; }
  Outcome state(const std::string& action) const { return rowlift({"state", action, file()}); }

  // Both give rows as "1|a; 2|NULL". A mirror is read as its sink's manual says.
  std::string in_sink(const std::string& sql);
  std::string mirrored(const std::string& columns, const std::string& table = "items");
  std::string logged(const std::string& columns, const std::string& table = "log");
  // A table's column names in alphabetical order, and then its rows by `id`. A mirror that has
  // followed every migration gives what its source does.
  std::string source_contents(const std::string& table = "items");
  std::string mirror_contents(const std::string& table = "items");

  Database& sink_database() { return database_.value(); }
  Lake& lake() { return lake_.value(); }

  Database source;

 private:
  std::optional<Database> database_;
  std::optional<ClickHouse> clickhouse_;
  std::optional<Lake> lake_;
  Catch::ScopedMessage route_;
};

// The pipeline ended well. `counters` are its first table's, as "snapshot 2, updated 1".
class Streams : public Catch::MatcherBase<Outcome> {
 public:
  Streams() = default;
  explicit Streams(std::string counters) : counters_(std::move(counters)) {}

  bool match(const Outcome& outcome) const override;
  std::string describe() const override { return "streams " + counters_.value_or(""); }

 private:
  std::optional<std::string> counters_;
};

// Unlike a task, a pipeline that fails keeps what it has committed.
inline Exits Stops(const std::string& code, Strings mentions = {}) {
  mentions.push_back(R"("code":")" + code + '"');
  return Exits(code == "locked" ? 3 : 1, mentions);
}

}  // namespace rowlift::test
