#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

void create_reported(Sandbox& box) {
  box.create("id int, name varchar(20)", "id int, name varchar(3)");
  box.source.insert("(1, 'a')");
}

const Task kFailing = append().with("source.table", "absent");
const Task kPartial = append().query("SELECT 'too long' AS name").skipping();

TEST_CASE("stdout carries one line of report", "[report]") {
  Sandbox box(EACH(engines()));
  create_reported(box);

  const Outcome outcome = box.run(append().with("name", "nightly \"é\""));
  CHECK(split(outcome.out, "\n").size() == 1);
  for (const std::string& field :
       split("report_version=1 task_type=table_copy load_mode=append status=success "
             "rows_read=1 rows_inserted=1 rows_updated=0 rows_unchanged=0 rows_expired=0 "
             "rows_deleted=0 "
             "rows_deduplicated=0 rows_failed=0 watermark=null warnings=[] error=null",
             " ")) {
    const std::string name = split(field, "=").front();
    CHECK(name + "=" + outcome[name] == field);
  }
  CHECK(outcome["task"] == "nightly \"é\"");
  CHECK_THAT(outcome["started_at"], Catch::Matches(R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z)"));
  CHECK(outcome["started_at"] <= outcome["finished_at"]);
  CHECK(std::stod(outcome["duration_seconds"]) > 0);
  CHECK(std::stol(outcome["bytes_read"]) > 0);
  CHECK(outcome["run_id"] != box.run(append())["run_id"]);
}

TEST_CASE("--report writes a file instead, for a failed run too", "[report]") {
  Sandbox box(postgres());
  create_reported(box);
  const auto [task, status] = GENERATE(table<Task, std::string>(
      {{append(), "success"}, {kFailing, "failed"}, {append().with("bogus", "1"), "failed"}}));

  CHECK(box.rowlift({"run", "--report", "run-{run_id}.json", box.file(task)}).out.empty());
  const Strings reports = box.files_ending(".json");
  REQUIRE(reports.size() == 1);
  const std::string report = box.read(reports.front());
  CHECK(json_at(report, "status") == status);
  CHECK(reports.front() == "run-" + json_at(report, "run_id") + ".json");
  CHECK(box.files_ending("").size() == 2);
}

TEST_CASE("a report that cannot be written is an error", "[report]") {
  Sandbox box(postgres());
  create_reported(box);

  const Outcome outcome =
      box.rowlift({"run", "--report", "task.yaml/report.json", box.file(append())});
  CHECK(outcome.exit_status > 0);
  CHECK(contains(outcome.printed(), "report.json"));
}

TEST_CASE("several tasks report in order, and the gravest status is the exit status", "[report]") {
  Sandbox box(postgres());
  create_reported(box);
  const std::string good = box.file(append(), "good.yaml");
  const std::string partial = box.file(kPartial, "partial.yaml");
  const std::string failing = box.file(kFailing, "failing.yaml");

  const Outcome outcome = box.rowlift({"run", partial, failing, good});
  Strings statuses;
  for (const std::string& line : split(outcome.out, "\n"))
    statuses.push_back(json_at(line, "status"));
  CHECK(statuses == Strings{"partial", "failed", "success"});
  CHECK(outcome.exit_status == 1);
  CHECK(box.destination.rows() == "1|a");

  CHECK_THAT(box.rowlift({"run", good, partial}), Exits(5));
  CHECK_THAT(box.rowlift({"run", "--partial-ok", good, partial}), Exits(0, {"partial"}));
  CHECK_THAT(box.rowlift({"run", "--partial-ok", partial, failing}), Exits(1));
}

TEST_CASE("bytes that are not UTF-8 do not break the report", "[report]") {
  Sandbox box({mariadb(), postgres()});
  box.create("id varbinary(9)", "id text PRIMARY KEY");
  box.source.insert("(x'c328ff')");

  CHECK_THAT(box.run(upsert()), Fails("row_error"));
  const Outcome skipped = box.run(upsert().skipping());
  CHECK_THAT(skipped, Commits("read 1, failed 1"));
  CHECK(json_at(box.rejects(skipped).at(0), "column") == "id");
}

}  // namespace
}  // namespace rowlift::test
