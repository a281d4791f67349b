#include "harness/trial.h"

#include <csignal>

namespace rowlift::test {
namespace {

constexpr int kRowsPerGeneration = 3;

Task trial_task(const std::string& load) {
  if (load == "transform") return full_refresh().transform("SELECT * FROM items", "items");
  if (load == "resumable") return trial_task("upsert").with("commit_every_rows", "1");
  if (load == "full_refresh" || load == "append") return Task(load);
  return Task(load).with("incremental_column", "stamp");
}

}  // namespace

Strings trial_loads() {
  Strings loads = modes();
  loads.insert(loads.end(), {"resumable", "transform"});
  return loads;
}

Trial::Trial(Sandbox& box, std::string load, const std::string& source_uri)
    : box_(box), load_(std::move(load)), task_(trial_task(load_).with("batch_size", "1")) {
  if (!source_uri.empty()) task_ = task_.with("source.uri", source_uri);
  const std::string others = ", name varchar(20), stamp int NOT NULL";
  box.source.create("id int PRIMARY KEY" + others);
  const bool repeats_ids = load_ == "append" || load_ == "incremental";
  if (load_ != "transform")
    box.destination.create((repeats_ids ? "id int" : id_column(load_)) + others);
  change_source();
  REQUIRE_THAT(box.run(task_), Commits());
}

// Each generation drops a key, changes two and adds one.
void Trial::change_source() {
  if (generation_ > 0) {
    old_rows_ = rows();
    old_count_ = box_.destination.count();
  }
  ++generation_;
  Strings values;
  for (int row = 1; row <= kRowsPerGeneration; ++row) {
    values.push_back("(" + std::to_string(generation_ + row) + ", 'g" +
                     std::to_string(generation_) + "', " +
                     std::to_string(generation_ * kRowsPerGeneration + row) + ")");
  }
  box_.source.replace(join(values, ", "));
}

std::string Trial::rows() {
  return box_.destination.rows(load_ == "historical_upsert" ? "stamp, id, name, is_current"
                                                            : "stamp, id, name");
}

long Trial::arrived() {
  return box_.destination.count("name = 'g" + std::to_string(generation_) + "'");
}

void Trial::check_watermark(int generation) {
  if (!contains(task_.yaml(), "incremental_column")) return;
  CHECK(box_.state("show", task_)["watermark"] ==
        std::to_string((generation + 1) * kRowsPerGeneration));
}

void Trial::check_finished() {
  REQUIRE(arrived() == kRowsPerGeneration);
  const bool replaces = load_ == "full_refresh" || load_ == "transform";
  const bool overwrites = load_ == "upsert" || load_ == "resumable";
  CHECK(box_.destination.count() ==
        (replaces ? 0 : old_count_) + (overwrites ? 1 : kRowsPerGeneration));
  if (load_ == "historical_upsert") CHECK(box_.destination.count("is_current") == generation_ + 2);
}

void Trial::check_aftermath(const Outcome& outcome) {
  CAPTURE(load_, outcome);
  box_.destination.wait_until_alone();
  const long landed = arrived();
  const bool is_new = landed == kRowsPerGeneration;
  const bool may_be_partial = load_ == "resumable";
  if (is_new) check_finished();
  if (landed == 0 || (!is_new && !may_be_partial)) REQUIRE(rows() == old_rows_);
  if (landed == 0 || !may_be_partial) check_watermark(generation_ - (is_new ? 0 : 1));

  if (outcome["status"] == "success") {
    // The kill may come between the report and the exit.
    if (outcome.exit_status != -SIGKILL) CHECK_THAT(outcome, Commits());
    CHECK(is_new);
  } else if (outcome["status"] == "unknown") {
    CHECK_THAT(outcome, Exits(1, {"commit_unknown"}));
  } else if (outcome.exit_status != -SIGKILL) {
    CHECK(outcome["status"] != "(absent)");
    CHECK(outcome.exit_status > 0);
    CHECK(outcome["error/code"] != "internal_error");
    CHECK(landed == std::stol(outcome["rows_inserted"]) + std::stol(outcome["rows_updated"]));
  }

  if (is_new && load_ == "append") return;
  REQUIRE_THAT(box_.run(task_), Commits());
  check_finished();
}

}  // namespace rowlift::test
