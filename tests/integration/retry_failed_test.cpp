// --retry-failed after a kill, and with reports that other programs have saved again.

#include <csignal>

#include "harness/gate.h"
#include "harness/task_list.h"

namespace rowlift::test {
namespace {

// Three tasks that each append their own number.
struct ThreeAppends : Sandbox {
  ThreeAppends() : Sandbox(postgres()) {
    destination.create("id int");
    std::string tasks = "load_mode: append\ntasks:\n";
    for (const std::string id : {"1", "2", "3"})
      tasks += "  - {name: t" + id + ", source: {query: SELECT " + id + " AS id}}\n";
    task_list_file(*this, tasks, "items");
  }

  Outcome retry() const {
    return rowlift({"run", "--retry-failed", "report", "--report", "report", "list.yaml"});
  }
};

TEST_CASE_METHOD(ThreeAppends, "--retry-failed after a kill runs what that night did not commit",
                 "[retry_failed]") {
  const Strings nightly = {"run", "--report", "report", "list.yaml"};
  REQUIRE_THAT(rowlift(nightly), Exits(0));
  destination.run("DELETE FROM items");
  Gate gate(destination, GENERATE("NEW.id = 1", "NEW.id = 2"));
  Call run = launch(nightly);
  gate.wait_for(run);
  run.signal(SIGKILL);
  REQUIRE(run.finish().exit_status == -SIGKILL);
  gate.open();
  destination.wait_until_alone();

  for (int round = 0; round < 2; ++round) {
    CHECK_THAT(retry(), Exits(0));
    CHECK(destination.rows() == "1; 2; 3");
  }
}

TEST_CASE_METHOD(ThreeAppends,
                 "--retry-failed does not repeat an append that died after its commit",
                 "[retry_failed]") {
  shell("ROWLIFT_DIE_AT=before_report rowlift_with_failure_points run --report report list.yaml");
  REQUIRE(destination.rows() == "1");

  CHECK_THAT(retry(), Exits(1, {"t1 may have appended"}));
  CHECK(destination.rows() == "1; 2; 3");
}

TEST_CASE_METHOD(ThreeAppends, "--retry-failed reads reports as other programs save them",
                 "[retry_failed]") {
  destination.run("ALTER TABLE items ADD CONSTRAINT veto CHECK (id <> 2)");
  write("printed", rowlift({"run", "list.yaml"}).out);
  destination.run("ALTER TABLE items DROP CONSTRAINT veto");
  const std::string save = GENERATE(
      R"(printf '\xEF\xBB\xBF'; sed 's/$/\r/' printed)", "iconv -f UTF-8 -t UTF-16 printed",
      "python3 -m json.tool --json-lines <printed", "echo [; paste -sd, printed; echo ]");
  CAPTURE(save);
  REQUIRE_THAT(shell("(" + save + ") >report"), Exits(0));

  CHECK_THAT(retry(), Exits(0));
  CHECK(destination.rows() == "1; 2; 3");
}

TEST_CASE_METHOD(ThreeAppends, "--retry-failed names what is wrong with its file",
                 "[retry_failed]") {
  CHECK_THAT(retry(), Exits(2, {"report cannot be read: No such file"}));
  write("report", "\n");
  CHECK_THAT(retry(), Exits(2, {"holds no report"}));
  write("report", "{\"task\":\"t1\",\n\"status\":\"failed\"}\n{\"task\":\"t2\",\"sta");
  CHECK_THAT(retry(), Exits(2, {"line 3 of report is not a report"}));
  CHECK(destination.count() == 0);
}

}  // namespace
}  // namespace rowlift::test
