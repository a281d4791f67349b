// commit_every_rows and --shard.

#include <chrono>
#include <csignal>
#include <iostream>
#include <thread>

#include "harness/gate.h"
#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

// Kills a run as the row that meets the gate's condition is about to be inserted.
void kill_at(Gate& gate, Sandbox& box, const Task& task) {
  Call run = box.start(task);
  gate.wait_for(run);
  run.signal(SIGKILL);
  run.finish();
  gate.open();
  box.destination.wait_until_alone();
}

// Runs every shard at once, and returns the sum of a field of their reports.
long run_shards(Sandbox& box, const Task& task, int count, const std::string& field = "rows_read") {
  const std::string file = box.file(task);
  const auto start = [&](int index) {
    return box.launch(
        {"run", file, "--shard", std::to_string(index) + "/" + std::to_string(count)});
  };
  long sum = 0;
  // A call cannot be moved, so each waits in a frame of its own.
  const std::function<void(int)> run_from = [&](int index) {
    if (index == count) return;
    Call run = start(index);
    run_from(index + 1);
    const Outcome outcome = run.finish();
    CHECK_THAT(outcome, Commits());
    sum += std::stol(outcome[field]);
  };
  run_from(0);
  return sum;
}

TEST_CASE("a killed load resumes, though the source changed and rows share a watermark",
          "[resume]") {
  Sandbox box(EACH(engines()));
  const std::string mode = GENERATE("upsert", "incremental", "historical_upsert");
  CAPTURE(mode);
  box.create(
      "id int PRIMARY KEY, name varchar(9), seen int",
      id_column(mode == "upsert" ? mode : "historical_upsert") + ", name varchar(9), seen int");
  box.source.generate(100, "n, 'a', 7");
  const Task task = Task(mode).with("incremental_column", "seen").with("commit_every_rows", "30");
  Gate gate(box.destination, "NEW.id = 70");
  kill_at(gate, box, task);
  CHECK(box.destination.count() == 60);
  CHECK(box.state("show", task)["checkpoint/after/0"] == "60");

  // Behind the checkpoint a row arrives; ahead of it one changes and one goes.
  box.source.run(
      "INSERT INTO items VALUES (0, 'new', 8); UPDATE items SET name = 'b', seen = 9 WHERE id = "
      "80; DELETE FROM items WHERE id = 90");
  const Outcome resumed = box.run(task);
  CHECK_THAT(resumed, Commits("read 40, inserted 40"));
  CHECK(resumed["checkpoints/resumed"] == "true");
  CHECK(box.destination.rows("id, name, seen") == box.source.rows());
  CHECK(box.state("show", task)["checkpoint"] == "(absent)");

  const Outcome next = box.run(task);
  CHECK_THAT(next, Commits(mode == "incremental" ? "" : "read 100, unchanged 100"));
  CHECK(next["watermark/after"] == "9");
}

TEST_CASE("a resumed load takes in rows that committed late, behind its checkpoint", "[resume]") {
  Sandbox box(EACH(engines()));
  box.create("id int" + std::string(GENERATE("", " PRIMARY KEY")) + ", seen int",
             "id int, seen int");
  box.source.generate(10, "2 * n, 2 * n");
  const Task task = incremental().with("incremental_column", "seen").with("commit_every_rows", "3");
  Gate gate(box.destination, "NEW.id = 16");
  kill_at(gate, box, task);
  box.source.insert("(1, 1), (19, 19), (21, 21)");
  CHECK_THAT(box.run(task), Commits("read 7, inserted 7"));
  CHECK_THAT(box.run(task), Commits(""));
  CHECK(box.destination.rows() == box.source.rows());
}

TEST_CASE("--full-reload reads every row, though a load is unfinished", "[resume]") {
  Sandbox box(EACH(engines()));
  box.create("id int PRIMARY KEY, name varchar(9)");
  box.source.generate(10, "n, 'a'");
  const Task task =
      upsert().with("commit_every_rows", "3").with("incremental_column", GENERATE("", "id"));
  Gate gate(box.destination, "NEW.id = 8");
  kill_at(gate, box, task);
  box.source.run("UPDATE items SET name = 'b'");
  CHECK_THAT(box.rowlift({"run", box.file(task), "--full-reload"}),
             Commits("read 10, inserted 4, updated 6"));
}

TEST_CASE("commit_every_rows runs a query as often for many commits as for few", "[resume]") {
  Sandbox box(postgres());
  box.create("id int, amount int", "id int PRIMARY KEY, amount bigint");
  box.source.generate(400, "n % 200, n");
  const auto scans_for = [&](const std::string& rows) {
    const auto scans = [&] {
      box.source.wait_until_alone();
      return box.source.number("SELECT seq_scan FROM pg_stat_user_tables WHERE relname = 'items'");
    };
    const long before = scans();
    CHECK_THAT(box.run(upsert()
                           .query("SELECT id, sum(amount) AS amount FROM items GROUP BY id")
                           .with("commit_every_rows", rows)),
               Commits());
    return scans() - before;
  };
  const long few = scans_for("100");
  CHECK(few > 0);
  CHECK(scans_for("5") == few);
  CHECK(box.destination.count() == 200);
}

TEST_CASE("portions follow a composite key, and keep repeats and NULLs apart", "[resume]") {
  Sandbox box(EACH(routes()));
  box.create(
      "code varchar(9), stamp $datetime, name varchar(9), seen int",
      "code varchar(9), stamp $datetime, name varchar(9), seen int, PRIMARY KEY (code, stamp)");
  box.source.insert(
      R"(('it''s', '2024-01-01 00:00:00.5', 'new', 2), ('b\c', '2024-01-02', 'x', 1), ('it''s', '2024-01-01 00:00:00.5', 'old', 1),)"
      R"(('b\c', '2024-01-01', 'y', NULL), (NULL, '2024-01-01', 'no', 1), ('é', NULL, 'no', 1), ('é', '2024-01-01', 'z', 1))");
  box.destination.insert("('gone', '2024-01-01', 'x', 1)");
  const Task task = upsert()
                        .with("primary_key_columns", "[code, stamp]")
                        .with("incremental_column", "seen")
                        .with("delete_missing", "true")
                        .with("max_deleted_percent", "100")
                        .with("commit_every_rows", "1")
                        .skipping();
  const Outcome outcome = box.run(task);
  CHECK_THAT(outcome, Commits("read 7, inserted 4, deleted 1, deduplicated 1, failed 2"));
  CHECK(outcome["checkpoints/commits"] == "5");
  CHECK(box.destination.rows("name") == "new; x; y; z");
}

TEST_CASE("a load that fails midway keeps and reports its commits, and runs hooks once",
          "[resume]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name varchar(20)", "id int, name varchar(3)");
  box.destination.run("CREATE TABLE audit (step varchar(9))");
  box.source.insert("(1, 'a'), (2, 'a'), (2, 'b'), (3, 'a'), (4, 'too long'), (5, 'a')");
  const Task task = incremental()
                        .with("commit_every_rows", "2")
                        .with("pre_sql", "INSERT INTO audit VALUES ('pre')")
                        .with("post_sql", "INSERT INTO audit VALUES ('post')");
  const Outcome failed = box.run(task);
  CHECK_THAT(failed, Exits(1, {"row 5", "stay committed"}));
  CHECK(failed["rows_inserted"] == "3");

  box.source.run("UPDATE items SET name = 'ok' WHERE id = 4");
  CHECK_THAT(box.run(task.without("commit_every_rows")),
             Fails("would_double_rows", {"commit_every_rows"}));
  CHECK_THAT(box.run(task), Commits("read 3, inserted 3"));
  CHECK(box.destination.rows("id, name") == box.source.rows("id, name"));
  CHECK(box.destination.run("SELECT step FROM audit ORDER BY 1") == "post; pre");
}

TEST_CASE("a load with no watermark and a backfill resume too, and keep other runs out",
          "[resume]") {
  Sandbox box(EACH(engines()));
  box.create("id int PRIMARY KEY");
  box.source.generate(10, "n");
  const bool backfills = GENERATE(false, true);
  const Task task =
      upsert().with("commit_every_rows", "3").with("incremental_column", backfills ? "id" : "");
  const Strings flags = backfills ? Strings{"--from", "1", "--to", "11"} : Strings{};
  Strings command = {"run", box.file(task)};
  command.insert(command.end(), flags.begin(), flags.end());
  Gate gate(box.destination, "NEW.id = 8");
  {
    Call run = box.launch(command);
    gate.wait_for(run);
    if (backfills) CHECK_THAT(box.run(task), Fails("locked"));
  }
  gate.open();
  box.destination.wait_until_alone();
  CHECK_THAT(box.rowlift(command), Commits("read 4, inserted 4"));
  CHECK_THAT(box.rowlift(command), Commits("read 10, unchanged 10"));
  CHECK(box.state("show", task)["watermark"] == "null");
}

TEST_CASE("keys that the destination takes for one do not overwrite each other across commits",
          "[resume]") {
  Sandbox box({postgres(), EACH(engines(Family::mysql))});
  box.create("id varchar(9) PRIMARY KEY, name varchar(9)",
             "id varchar(9) COLLATE utf8mb4_general_ci PRIMARY KEY, name varchar(9)");
  box.source.insert("('a', 'lower'), ('A', 'upper')");
  CHECK_THAT(box.run(upsert().with("commit_every_rows", "1").skipping()),
             Commits("read 2, inserted 1, failed 1"));
}

TEST_CASE("four shards at once equal one whole run", "[shards]") {
  Sandbox box(EACH(engines()));
  const std::string mode = GENERATE("upsert", "historical_upsert");
  CAPTURE(mode);
  box.create("id int PRIMARY KEY, name varchar(9), seen int",
             id_column(mode) + ", name varchar(9), seen int");
  box.source.generate(400, "n, 'a', n");
  const Task task = Task(mode)
                        .with("incremental_column", "seen")
                        .with("commit_every_rows", mode == "upsert" ? "60" : "");
  CHECK(run_shards(box, task, 4, "rows_inserted") == 400);
  CHECK(box.destination.rows("id, name, seen") == box.source.rows());

  box.source.run("UPDATE items SET name = 'b', seen = seen + 1000 WHERE id <= 40");
  CHECK(run_shards(box, task, 4) == 40 + 4);  // Each reads the row at its own watermark again.
  CHECK(box.destination.count("name = 'b'") == 40);
  CHECK_THAT(box.run(task), Commits("read 400, unchanged 400"));
}

TEST_CASE("a new count of shards starts from the lowest watermark, and fences the old",
          "[shards]") {
  Sandbox box(EACH(engines()));
  box.create("id int PRIMARY KEY, seen int");
  box.source.generate(50, "n, 1");
  const Task task =
      incremental().with("incremental_column", "seen").with("primary_key_columns", "[id]");
  const auto shard = [&](const std::string& which) {
    return box.rowlift({"run", box.file(task), "--shard", which});
  };
  REQUIRE(run_shards(box, task, 2) == 50);
  box.source.run("UPDATE items SET seen = 2 WHERE id <= 20");
  REQUIRE(shard("0/2")["watermark/after"] == "2");

  CHECK(run_shards(box, task, 3) == 20);
  CHECK(box.destination.rows() == box.source.rows());
  CHECK_THAT(shard("1/2"), Fails("shard_fenced", {"into 3", "state adopt"}));
  CHECK(box.state("adopt", task)["shards/2/watermark"] == "2");
  CHECK_THAT(shard("1/2"), Commits(""));

  // No shard may take the rows of another for a sign that the table was not emptied.
  box.destination.run("DELETE FROM items");
  CHECK_THAT(shard("0/2"), Fails("destination_reset"));
  for (const char* which : {"0/2", "1/2"})
    CHECK_THAT(box.rowlift({"run", box.file(task.with("on_destination_reset", "reload")), "--shard",
                            which}),
               Commits());
  CHECK(box.destination.rows() == box.source.rows());
  CHECK(box.state("reset", task)["shards"] == "(absent)");
}

TEST_CASE("only a keyed task that removes nothing can be sharded", "[shards]") {
  Sandbox box(postgres());
  for (const Task& task :
       {full_refresh(), append(), incremental(), upsert().with("delete_missing", "true"),
        history().with("expire_missing", "true")})
    CHECK_THAT(box.rowlift({"run", box.file(task), "--shard", "0/2"}), Fails("usage", {"--shard"}));
  for (const char* which : {"2/2", "1", "a/b", "0/0", "/2"})
    CHECK_THAT(box.rowlift({"run", box.file(upsert()), "--shard", which}), Exits(2, {"K/N"}));
}

// Prints its figures. Time is measured, and not asserted.
TEST_CASE("ten million rows, killed ten times", "[.long][killed]") {
  using Clock = std::chrono::steady_clock;
  const auto seconds_since = [](Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  constexpr int kRows = 10'000'000;
  constexpr int kKills = 10;
  Sandbox box(postgres());
  box.create("id bigint PRIMARY KEY, name text, amount numeric(12,2), seen timestamp");
  constexpr int kRowsAtOnce = 1'000'000;
  for (int first = 1; first <= kRows; first += kRowsAtOnce) {
    box.source.run(
        "INSERT INTO items SELECT n, md5(n::text), n % 10000 / 100.0, timestamp '2024-01-01' + n % "
        "100 * interval '1 day' FROM generate_series(" +
        std::to_string(first) + ", " + std::to_string(first + kRowsAtOnce - 1) + ") n");
  }
  box.source.run("VACUUM ANALYZE items; CHECKPOINT");
  const Task task = upsert().with("incremental_column", "seen").with("commit_every_rows", "100000");
  const std::string checksum = "SELECT count(*), sum(hashtext(items::text)::bigint) FROM items";

  const auto run_without_time_limit = [&] {
    Call run = box.start(task);
    while (!run.has_ended()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return run.finish();
  };

  Clock::time_point start = Clock::now();
  REQUIRE_THAT(run_without_time_limit(), Commits());
  const double unbroken = seconds_since(start);
  box.destination.run("TRUNCATE items; DELETE FROM _rowlift_state; CHECKPOINT");

  start = Clock::now();
  for (int kill = 0; kill < kKills; ++kill) {
    Call run = box.start(task);
    std::this_thread::sleep_for(std::chrono::duration<double>(unbroken / (kKills + 2)));
    run.signal(SIGKILL);
    REQUIRE(run.finish().exit_status == -SIGKILL);
  }
  const Outcome last = run_without_time_limit();
  const double broken = seconds_since(start);
  CHECK_THAT(last, Commits());
  CHECK(last["rows_inserted"] == last["rows_read"]);
  CHECK(box.destination.run(checksum) == box.source.run(checksum));
  std::cout << "unbroken " << unbroken << " s, killed " << broken << " s, ratio "
            << broken / unbroken << ", last run " << last["rows_read"] << " rows\n";
}

}  // namespace
}  // namespace rowlift::test
