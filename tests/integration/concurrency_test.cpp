// Runs that meet other runs, other writers, signals and lost connections.

#include <csignal>

#include "harness/gate.h"
#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

void create_old_and_new(Sandbox& box, const std::string& id = "id int PRIMARY KEY") {
  box.create("id int PRIMARY KEY, name varchar(20)", id + ", name varchar(20)");
  box.source.insert("(1, 'new'), (2, 'new'), (3, 'new')");
  box.destination.insert("(9, 'old')");
}

TEST_CASE("a second run of the same task is turned away", "[locks]") {
  Sandbox box(EACH(engines()));
  create_old_and_new(box);
  const Task task(GENERATE("full_refresh", "append", "incremental"));
  Gate gate(box.destination, "NEW.id = 3");
  Call first = box.start(task);
  gate.wait_for(first);

  const Outcome second = box.run(task);
  CHECK_THAT(second, Fails("locked"));
  CHECK(second["error/retryable"] == "true");
  gate.open();
  CHECK_THAT(first.finish(), Commits());
  CHECK(box.destination.count("name = 'new'") == 3);
}

TEST_CASE("the same task on another database is not locked out", "[locks]") {
  Sandbox box(EACH(engines()));
  Sandbox other(box.source.server());
  create_old_and_new(box);
  create_old_and_new(other);
  Gate gate(box.destination, "NEW.id = 3");
  Call first = box.start(upsert());
  gate.wait_for(first);

  CHECK_THAT(other.run(upsert()), Commits());
  gate.open();
  CHECK_THAT(first.finish(), Commits());
}

TEST_CASE("different tasks on one table take turns", "[locks]") {
  Sandbox box(EACH(engines()));
  create_old_and_new(box, "id int");
  const Task refresh =
      box.destination.is_postgres() ? full_refresh().with("clear_with", "delete") : full_refresh();
  const Task other = refresh.query("SELECT 7 AS id, 'other' AS name");
  Gate gate(box.destination, "NEW.id = 3");
  Call first = box.start(refresh);
  gate.wait_for(first);

  Call patient = box.launch({"run", box.file(other, "patient.yaml")});
  CHECK_THAT(box.rowlift({"run", box.file(other.with("lock_timeout_seconds", "1"), "hasty.yaml")}),
             Fails("lock_timeout"));
  gate.open();
  CHECK_THAT(first.finish(), Commits());
  CHECK_THAT(patient.finish(), Commits("read 1, inserted 1, deleted 3"));
  CHECK(box.destination.rows() == "7|other");
}

TEST_CASE("tasks that only insert run side by side", "[locks]") {
  Sandbox box(EACH(engines()));
  create_old_and_new(box);
  Gate gate(box.destination, "NEW.id = 3");
  Call first = box.start(incremental());
  gate.wait_for(first);

  const Task other = incremental().query("SELECT 70 AS id").with("lock_timeout_seconds", "5");
  CHECK_THAT(box.rowlift({"run", box.file(other, "other.yaml")}), Commits("read 1, inserted 1"));
  gate.open();
  CHECK_THAT(first.finish(), Commits("read 3, inserted 3"));
}

TEST_CASE("lock_timeout_seconds holds on both sides", "[locks]") {
  Sandbox box(EACH(engines()));
  create_old_and_new(box);
  Database& held = GENERATE(true, false) ? box.source : box.destination;
  held.run(held.pick("BEGIN; LOCK TABLE items", "LOCK TABLES items WRITE"));

  const Outcome outcome = box.run(full_refresh().with("lock_timeout_seconds", "1"));
  held.run(held.pick("ROLLBACK", "UNLOCK TABLES"));
  CHECK_THAT(outcome, Fails("lock_timeout"));
  CHECK(outcome["error/retryable"] == "true");
  CHECK(box.destination.rows() == "9|old");
}

TEST_CASE("the source is read in one snapshot", "[snapshot]") {
  Sandbox box(EACH(engines()));
  create_old_and_new(box);
  Gate gate(box.source);
  Call run = box.start(incremental().query("SELECT * FROM items WHERE id <> 2 OR pass_gate() = 1"));
  gate.wait_for(run);
  box.source.run("UPDATE items SET name = 'later'; INSERT INTO items VALUES (4, 'later')");
  gate.open();

  const Outcome outcome = run.finish();
  CHECK_THAT(outcome, Commits("read 3, inserted 3"));
  CHECK(outcome["watermark/after"] == "3");
  CHECK(box.destination.count("name = 'later'") == 0);
}

TEST_CASE("a signal stops the run, on the server too, and rolls it back", "[signals]") {
  Sandbox box(EACH(routes()));
  create_old_and_new(box);
  const int signal = GENERATE(SIGINT, SIGTERM);
  const bool while_reading = signal == SIGINT;
  Gate gate = while_reading ? Gate(box.source) : Gate(box.destination, "NEW.id = 3");
  Call run =
      box.start(while_reading ? full_refresh().with("source.where", "id < 3 OR pass_gate() = 1")
                              : full_refresh());
  gate.wait_for(run);

  run.signal(signal);
  const Outcome outcome = run.finish();
  CHECK_THAT(outcome, Fails("interrupted"));
  CHECK(outcome.exit_status == 128 + signal);
  box.source.wait_until_alone();
  box.destination.wait_until_alone();
  CHECK(box.destination.rows() == "9|old");
}

TEST_CASE("after kill -9 the rows and the watermark are as before", "[signals]") {
  Sandbox box(EACH(engines()));
  const std::string mode = EACH(modes());
  CAPTURE(mode);
  create_old_and_new(box, id_column(mode));
  const bool has_watermark = mode != "full_refresh" && mode != "append";
  const Task task = (has_watermark ? Task(mode).with("incremental_column", "id") : Task(mode))
                        .with("batch_size", "1");
  Gate gate(box.destination, "NEW.id = 3");
  Call run = box.start(task);
  gate.wait_for(run);

  run.signal(SIGKILL);
  run.wait();
  gate.open();
  box.destination.wait_until_alone();
  CHECK(box.destination.rows("id, name") == "9|old");

  CHECK_THAT(box.run(task), Commits());
  CHECK(box.destination.count("name = 'new'") == 3);
}

TEST_CASE("PostgreSQL frees the lock of a killed run that was waiting", "[signals]") {
  Sandbox box(postgres());
  create_old_and_new(box);
  Gate gate(box.destination, "NEW.id = 3");
  Call run = box.start(upsert());
  gate.wait_for(run);

  run.signal(SIGKILL);
  box.destination.wait_until_alone();
  CHECK_THAT(box.run(upsert().with("source.where", "id = 1")), Commits("read 1, inserted 1"));
}

TEST_CASE("a lost connection rolls the run back", "[signals]") {
  Sandbox box(EACH(routes()));
  create_old_and_new(box);
  const bool of_source = GENERATE(true, false);
  CAPTURE(of_source);
  Gate gate = of_source ? Gate(box.source) : Gate(box.destination, "NEW.id = 3");
  const Task task = full_refresh().skipping();
  Call run = box.start(of_source ? task.with("source.where", "id < 3 OR pass_gate() = 1") : task);
  gate.wait_for(run);

  gate.disconnect_waiter();
  const Outcome outcome = run.finish();
  CHECK_THAT(outcome, Fails("connection_lost"));
  CHECK(outcome["error/retryable"] == "true");
  CHECK(box.destination.rows() == "9|old");
}

}  // namespace
}  // namespace rowlift::test
