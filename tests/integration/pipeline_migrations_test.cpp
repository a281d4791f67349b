// Random writes, migrations and kills. Each mirror must end equal to its source.

#include <algorithm>
#include <csignal>
#include <random>
#include <thread>

#include "harness/pipeline.h"
#include "harness/seed.h"

namespace rowlift::test {
namespace {

// Every column holds a whole number, so that each engine prints it alike.
class MigratedTable {
 public:
  MigratedTable(Database& source, std::string name, std::mt19937& random)
      : source_(source), name_(std::move(name)), random_(random) {
    source_.run("CREATE TABLE " + name_ + " (id int PRIMARY KEY, c0 int)");
  }

  void write() {
    const std::string id = std::to_string(++rows_);
    run("INSERT INTO $t (id, $c) VALUES (" + id + ", " + number(99) +
        "); UPDATE $t SET $c = " + number(99) + " WHERE id = " + number(rows_) +
        "; DELETE FROM $t WHERE id = " + number(4 * rows_));
  }

  void rename_column() {
    const std::string fresh = "c" + std::to_string(++names_);
    const std::string column = any_column();
    run("ALTER TABLE $t RENAME COLUMN " + column + " TO " + fresh);
    std::ranges::replace(columns_, column, fresh);
  }

  void migrate() {
    const std::string fresh = "c" + std::to_string(++names_);
    const std::string column = any_column();
    const std::string type = Strings{"smallint", "int", "bigint", "varchar(12)"}[random_() % 4];
    switch (random_() % 6) {
      case 0: run("ALTER TABLE $t ADD " + fresh + " int"); return columns_.push_back(fresh);
      case 1:
        run("ALTER TABLE $t ADD " + fresh + " int DEFAULT 7; ALTER TABLE $t ALTER " + fresh +
            source_.pick(" DROP DEFAULT", " SET DEFAULT NULL"));
        return columns_.push_back(fresh);
      case 2: return rename_column();
      case 3:
        if (columns_.size() == 1) return;
        run("ALTER TABLE $t DROP COLUMN " + column);
        return void(std::erase(columns_, column));
      case 4:
        return run("ALTER TABLE $t " + source_.pick("ALTER " + column + " TYPE " + type +
                                                        " USING " + column + "::int + 1",
                                                    "MODIFY " + column + " " + type));
      default:
        run(source_.pick("BEGIN; CREATE TABLE next (LIKE $t INCLUDING ALL);",
                         "CREATE TABLE next LIKE $t;") +
            "INSERT INTO next SELECT * FROM $t WHERE id <> " + number(rows_ + 1) + ";" +
            source_.pick("DROP TABLE $t; ALTER TABLE next RENAME TO $t; COMMIT",
                         "RENAME TABLE $t TO old, next TO $t; DROP TABLE old"));
    }
  }

  const std::string& name() const { return name_; }
  const std::string& history() const { return history_; }

 private:
  std::string number(unsigned below) { return std::to_string(random_() % below); }
  std::string any_column() { return columns_[random_() % columns_.size()]; }

  void run(const std::string& pattern) {
    const std::string statements =
        replace_all(replace_all(pattern, "$t", name_), "$c", any_column());
    if (!statements.starts_with("INSERT")) history_ += statements + "\n";
    source_.run(statements);
  }

  Database& source_;
  std::string name_;
  std::mt19937& random_;
  Strings columns_{"c0"};
  unsigned rows_ = 0;
  int names_ = 0;
  std::string history_;
};

// The target may be altered between the two queries that read it.
bool matches(PipelineBox& box, const std::string& table) {
  try {
    return box.mirror_contents(table) == box.source_contents(table);
  } catch (const std::runtime_error&) {
    return false;
  }
}

TEST_CASE("mirrors end equal to their sources, through random migrations and kills",
          "[pipeline][resync][migrations]") {
  PipelineBox box(EACH(runs_long_form() ? pipeline_routes() : some_pipeline_routes()));
  std::mt19937 random(test_seed());
  std::vector<MigratedTable> tables;
  box.create("id int PRIMARY KEY", "notes");
  box.tables = change_log("notes");
  for (const std::string name : {"items", "parts"}) {
    tables.emplace_back(box.source, name, random);
    box.tables += mirror(name, name);
  }
  REQUIRE_THAT(box.catch_up(), Streams());
  int notes = 0;
  const auto work = [&] {
    for (int step = 0; step < 12; ++step) {
      MigratedTable& table = tables[random() % tables.size()];
      random() % 4 == 0 ? table.migrate() : table.write();
      box.source.run("INSERT INTO notes VALUES (" + std::to_string(++notes) + ")");
      std::this_thread::sleep_for(std::chrono::milliseconds(random() % 40));
    }
  };

  for (int round = 0; round < (runs_long_form() ? 30 : 6); ++round) {
    if (round % 3 > 0) {
      Following pipeline = box.follow();
      pipeline.wait_for_log();
      work();
      if (round % 3 == 2) {
        tables[0].rename_column();  // So that each such round has a re-sync beside the stream.
        wait_until("the running pipeline to catch up", [&] {
          return pipeline.has_ended() || (matches(box, "items") && matches(box, "parts"));
        });
      }
      const Outcome outcome = pipeline.stop(SIGKILL);
      CAPTURE(outcome, tables[0].history(), tables[1].history());
      REQUIRE(outcome.exit_status == -SIGKILL);
    }
    work();
    CAPTURE(round, tables[0].history(), tables[1].history());
    REQUIRE_THAT(box.catch_up(), Streams());
    for (const MigratedTable& table : tables)
      REQUIRE(box.mirror_contents(table.name()) == box.source_contents(table.name()));
    REQUIRE(box.logged("id") == box.source.run("SELECT id FROM notes ORDER BY id"));
  }
}

}  // namespace
}  // namespace rowlift::test
