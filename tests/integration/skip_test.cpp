// Rows that cannot be stored, under on_row_error: fail and skip.

#include <map>

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

// Rows 1001 and 1009 are good. Each of those between them is refused for a reason of its own.
void create_with_bad_rows(Sandbox& box, const std::string& mode) {
  box.destination.run("CREATE TABLE parents (id int PRIMARY KEY); INSERT INTO parents VALUES (1)");
  box.create("id int PRIMARY KEY, name varchar(20), amount int, parent int",
             id_column(mode) +
                 ", name varchar(5) NOT NULL, amount smallint, parent int, CONSTRAINT positive "
                 "CHECK (amount > 0), "
                 "CONSTRAINT has_parent FOREIGN KEY (parent) REFERENCES parents (id)");
  box.destination.on_insert(
      "NEW.name = 'veto'",
      box.destination.pick("RAISE 'vetoed'",
                           "SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'vetoed'"));
  box.source.insert(
      "(1001, 'good', 1, 1), (1002, 'too long', 1, 1), (1003, 'big', 40000, 1), (1004, NULL, 1, 1),"
      "(1005, 'check', -1, 1), (1006, 'stray', 1, 2), (1007, 'veto', 1, 1), (1009, 'good', NULL, "
      "NULL)");
}

TEST_CASE("skip lands the good rows and writes down the others", "[skip]") {
  Sandbox box(EACH(routes()));
  const std::string mode = EACH(modes());
  CAPTURE(mode);
  create_with_bad_rows(box, mode);

  const Outcome outcome = box.run(Task(mode).skipping());
  REQUIRE_THAT(outcome, Commits("read 8, inserted 2, failed 6"));
  CHECK(box.destination.rows("id, name") == "1001|good; 1009|good");

  std::map<std::string, std::string> lines;
  for (const std::string& line : box.rejects(outcome)) lines[json_at(line, "values/id")] = line;
  CHECK(lines.size() == 6);
  CHECK(json_at(lines["1002"], "row") == "2");
  CHECK(json_at(lines["1002"], "key/id") == "1002");
  CHECK(json_at(lines["1002"], "column") == "name");
  CHECK(json_at(lines["1002"], "values/name") == "too long");
  CHECK(json_at(lines["1003"], "column") == "amount");
  CHECK(json_at(lines["1004"], "values/name") == "null");
  CHECK(json_at(lines["1006"], "row") == "6");
  CHECK_THAT(json_at(lines["1005"], "reason"), Catch::Contains("positive"));
  CHECK_THAT(json_at(lines["1006"], "reason"), Catch::Contains("has_parent"));
  CHECK_THAT(json_at(lines["1007"], "reason"), Catch::Contains("vetoed"));
}

TEST_CASE("without skip, each refusal names its row and its reason", "[skip]") {
  Sandbox box(EACH(routes()));
  const std::string mode = GENERATE("full_refresh", "upsert");
  create_with_bad_rows(box, mode);
  box.destination.insert("(9, 'old', 1, 1)");

  for (const Strings& mentions : {Strings{"1002", "name"},
                                  {"1003", "amount"},
                                  {"1004", "name"},
                                  {"1005", "positive"},
                                  {"1006", "has_parent"},
                                  {"1007", "vetoed"}}) {
    CHECK_THAT(box.run(Task(mode).with("source.where", "id IN (1001, 1009, " + mentions[0] + ")")),
               Fails("row_error", mentions));
  }
  CHECK(box.destination.rows("id") == "9");
  CHECK(box.files_ending(".jsonl").empty());
}

TEST_CASE("of rows that collide on a unique index, the first lands", "[skip]") {
  Sandbox box(EACH(routes()));
  const std::string mode = GENERATE("append", "upsert");
  box.create("id int PRIMARY KEY, name varchar(9)", "id int PRIMARY KEY, name varchar(9) UNIQUE");
  box.destination.insert("(9, 'taken')");
  box.source.insert("(1, 'a'), (2, 'a'), (3, 'taken'), (4, NULL), (5, NULL)");

  CHECK_THAT(box.run(Task(mode).skipping()), Commits("read 5, inserted 3, failed 2"));
  CHECK(box.destination.rows() == "1|a; 4|NULL; 5|NULL; 9|taken");
}

TEST_CASE("a refused update leaves the row as it was", "[skip]") {
  Sandbox box(EACH(routes()));
  box.create("id int, amount int", "id int PRIMARY KEY, amount int UNIQUE CHECK (amount > 0)");
  box.destination.insert("(1, 10), (2, 20), (3, 30), (4, 40)");
  box.source.insert("(1, 11), (2, -1), (3, 40), (4, 40)");

  CHECK_THAT(box.run(upsert().skipping()), Commits("read 4, updated 1, unchanged 1, failed 2"));
  CHECK(box.destination.rows() == "1|11; 2|20; 3|30; 4|40");
}

TEST_CASE("max_failed_rows is the most that a run may reject", "[skip]") {
  Sandbox box(EACH(routes()));
  create_with_bad_rows(box, "append");

  CHECK_THAT(box.run(append().skipping().with("max_failed_rows", "5")),
             Fails("too_many_failed_rows", {"max_failed_rows"}));
  CHECK(box.destination.count() == 0);
  CHECK_THAT(box.run(append().skipping().with("max_failed_rows", "6")),
             Commits("read 8, inserted 2, failed 6"));
}

TEST_CASE("rejects_file is written before the commit", "[skip]") {
  Sandbox box(postgres());
  create_with_bad_rows(box, "append");
  const auto rejecting_into = [](const std::string& path) {
    return append().skipping().with("rejects_file", path);
  };

  CHECK_THAT(box.run(rejecting_into("task.yaml/bad.jsonl")), Fails("io_error", {"bad.jsonl"}));
  CHECK(box.destination.count() == 0);

  const Outcome outcome = box.run(rejecting_into("bad-{run_id}.jsonl"));
  CHECK_THAT(outcome, Commits());
  CHECK(split(box.read("bad-" + outcome["run_id"] + ".jsonl"), "\n").size() == 6);
}

TEST_CASE("a run that rejects nothing is a success, and leaves no file", "[skip]") {
  Sandbox box(postgres());
  create_with_bad_rows(box, "append");

  CHECK_THAT(box.run(append().skipping().with("source.where", "name = 'good'")),
             Commits("read 2, inserted 2"));
  CHECK(box.files_ending(".jsonl").empty());
}

TEST_CASE("one NUL among 100,000 rows is found", "[skip]") {
  Sandbox box(EACH(routes(Family::mysql, Family::postgres)));
  box.create("id int PRIMARY KEY, name text");
  box.source.generate(100000, "n, if(n = 50000, x'610062', 'fine')");

  CHECK_THAT(box.run(append()), Fails("row_error", {"50000", "name"}));
  CHECK(box.destination.count() == 0);
  CHECK_THAT(box.run(append().skipping()), Commits("read 100000, inserted 99999, failed 1"));
  CHECK(box.destination.count("id <> 50000") == 99999);
}

TEST_CASE("refusals scattered over many batches are all found", "[skip]") {
  Sandbox box(EACH(routes()));
  const std::string mode = GENERATE("full_refresh", "upsert");
  box.create("id int PRIMARY KEY", "id int PRIMARY KEY CHECK (id % 1000 > 1)");
  box.source.generate(20000, "n");

  const Outcome outcome = box.run(Task(mode).skipping().with("batch_size", "3000"));
  REQUIRE_THAT(outcome, Commits("read 20000, inserted 19960, failed 40"));
  CHECK(box.destination.count() == 19960);
  for (const std::string& line : box.rejects(outcome)) {
    CHECK(json_at(line, "row") == json_at(line, "key/id"));
    CHECK(std::stoi(json_at(line, "key/id")) % 1000 <= 1);
  }
}

}  // namespace
}  // namespace rowlift::test
