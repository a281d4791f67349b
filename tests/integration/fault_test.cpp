// Whatever goes wrong, a load is whole or absent. scripts/faults gives the long form, and the seed
// chooses the slice of it that scripts/test takes.

#include <csignal>
#include <iostream>
#include <random>

#include "harness/fault_proxy.h"
#include "harness/seed.h"
#include "harness/trial.h"

namespace rowlift::test {
namespace {

using LoadOnServer = std::pair<std::string, Server>;

// In the short form the engines take turns, from one that the seed and the test's name choose.
std::vector<LoadOnServer> loads_on_servers() {
  const std::vector<Server> servers = engines();
  size_t turn = test_seed() + Catch::getResultCapture().getCurrentTestName().size();
  std::vector<LoadOnServer> chosen;
  for (const std::string& load : trial_loads()) {
    ++turn;
    for (size_t at = 0; at < servers.size(); ++at) {
      if (runs_long_form() || at == turn % servers.size()) chosen.emplace_back(load, servers[at]);
    }
  }
  return chosen;
}

struct Attempt {
  Outcome outcome;
  bool was_struck = false;
};

// Runs differ in their number of steps, so a fault that was aimed past the end of one is aimed
// again, earlier. Fails the test unless it strikes.
void strike_at(int step, Trial& trial, FaultProxy& proxy, const std::function<Attempt()>& run) {
  constexpr int kMostTries = 4;
  for (int tries = 0; tries < kMostTries && step > 0; ++tries) {
    CAPTURE(step);
    trial.change_source();
    proxy.aim_at(step);
    const Attempt attempt = run();
    const int steps = proxy.steps();
    proxy.aim_at(0);
    trial.check_aftermath(attempt.outcome);
    if (attempt.was_struck) return;
    REQUIRE_THAT(attempt.outcome, Commits());
    step = std::min(step - 1, steps);
  }
  FAIL("the fault never struck");
}

// Aims the proxy at the steps of a run: at each in turn, or at one drawn at random.
void at_steps(Trial& trial, FaultProxy& proxy, const std::function<Attempt()>& run) {
  trial.change_source();
  proxy.aim_at(0);
  REQUIRE_THAT(run().outcome, Commits());
  const int steps = proxy.steps();
  REQUIRE(steps > 0);
  CAPTURE(steps);
  static std::mt19937 random(test_seed());
  const int first = runs_long_form() ? 1 : 1 + static_cast<int>(random() % steps);
  const int last = runs_long_form() ? steps : first;
  for (int step = first; step <= last; ++step) strike_at(step, trial, proxy, run);
  std::cout << "faults tried: " << last - first + 1 << "\n";
}

void break_connections(Harm harm, const Server& server, const std::string& load) {
  Sandbox box(server);
  FaultProxy before_source(box.source, harm);
  FaultProxy before_destination(box.destination, harm);
  Trial trial(box, load, before_source.uri());
  const Task task = trial.task().with("destination.uri", before_destination.uri());
  const Task harmed = harm == Harm::freeze ? task.with("stall_timeout_seconds", "1") : task;
  for (FaultProxy* proxy : {&before_destination, &before_source}) {
    CAPTURE(proxy == &before_source);
    // The first run only counts the steps, and must not take a busy machine for a stall.
    bool has_counted = false;
    at_steps(trial, *proxy, [&] {
      const Outcome outcome = box.run(std::exchange(has_counted, true) ? harmed : task);
      return Attempt{outcome, proxy->has_struck()};
    });
  }
}

TEST_CASE("a connection is cut at a step of the protocol", "[faults][steps]") {
  const auto [load, server] = EACH(loads_on_servers());
  break_connections(Harm::cut, server, load);
}

// Each engine has a case of its own, so that the long form waits in several lanes at once.
void freeze_connections(const Server& server) {
  break_connections(Harm::freeze, server,
                    EACH(runs_long_form() ? trial_loads() : Strings{"upsert"}));
}

TEST_CASE("a connection to PostgreSQL freezes at a step of the protocol", "[faults][steps]") {
  freeze_connections(postgres());
}

TEST_CASE("a connection to MariaDB freezes at a step of the protocol", "[faults][steps]") {
  freeze_connections(mariadb());
}

TEST_CASE("a connection to MySQL freezes at a step of the protocol", "[faults][steps]") {
  freeze_connections(mysql());
}

// Calls `strike` while the proxy holds the run still, unless the run ends first.
Attempt run_until_struck(Sandbox& box, const Task& task, FaultProxy& proxy,
                         const std::function<void(Call&)>& strike) {
  Call run = box.start(task);
  wait_until("the step", [&] { return proxy.has_struck() || run.has_ended(); });
  const bool is_held = !run.has_ended();
  if (is_held) strike(run);
  proxy.resume();
  return {run.finish(), is_held};
}

void send_signal(int signal, const Server& server, const std::string& load) {
  Sandbox box(server);
  Trial trial(box, load);
  FaultProxy proxy(box.destination, Harm::suspend);
  at_steps(trial, proxy, [&] {
    Attempt attempt = run_until_struck(box, trial.task().with("destination.uri", proxy.uri()),
                                       proxy, [&](Call& run) { run.signal(signal); });
    // A run that waits for no reply may exit before the signal comes.
    if (signal == SIGKILL) attempt.was_struck = attempt.outcome.exit_status == -SIGKILL;
    // SIGTERM lets a commit finish, and otherwise ends the run.
    if (signal == SIGTERM && attempt.outcome["status"] != "success") {
      CHECK_THAT(attempt.outcome, Exits(128 + SIGTERM));
    }
    return attempt;
  });
}

TEST_CASE("kill -9 comes at a step of the protocol", "[faults][steps]") {
  const auto [load, server] = EACH(loads_on_servers());
  send_signal(SIGKILL, server, load);
}

TEST_CASE("SIGTERM comes at a step of the protocol", "[faults][steps]") {
  const auto [load, server] = EACH(loads_on_servers());
  send_signal(SIGTERM, server, load);
}

// Chooses the reply to a request that writes rows, and not to pre-flight's probe of a privilege.
bool sends_rows(const Step& step) {
  const std::string request(step.request);
  return step.is_reply && (contains(request, "FROM STDIN") || contains(request, "LOAD DATA") ||
                           (contains(request, "INSERT INTO") && !request.ends_with("VALUES (?)")));
}

TEST_CASE("SIGTERM ends a run whose server has stopped answering", "[faults]") {
  Sandbox box(GENERATE(postgres(), mariadb()));
  Trial trial(box, "upsert");
  trial.change_source();
  Outcome outcome;
  {
    const FaultProxy proxy(box.destination, Harm::suspend, sends_rows);
    Call run = box.start(trial.task().with("destination.uri", proxy.uri()));
    wait_until("the rows", [&] { return proxy.has_struck(); });
    run.signal(SIGTERM);
    outcome = run.finish();
  }
  CHECK_THAT(outcome, Fails("interrupted"));
  trial.check_aftermath(outcome);
}

TEST_CASE("a stall says what it was", "[faults]") {
  Sandbox box(EACH(engines()));
  Trial trial(box, "append");
  const FaultProxy proxy(box.destination, Harm::freeze, sends_rows);
  CHECK_THAT(
      box.run(trial.task().with("destination.uri", proxy.uri()).with("stall_timeout_seconds", "1")),
      Fails("connection_lost", {"stall_timeout_seconds"}));
  CHECK(proxy.has_struck());
}

TEST_CASE("COMMIT or its reply is lost, and nothing is retried blindly", "[faults][commit]") {
  const auto [load, server] = EACH(loads_on_servers());
  Sandbox box(server);
  Trial trial(box, load);
  for (const bool delivered : {true, false}) {
    CAPTURE(delivered);
    trial.change_source();
    bool has_written = false;
    Outcome outcome;
    {
      const FaultProxy proxy(box.destination, Harm::cut, [&](const Step& step) {
        has_written = has_written || sends_rows(step);
        return has_written && step.is_commit() && step.is_reply == delivered;
      });
      outcome = box.run(trial.task().with("destination.uri", proxy.uri()).with("retries", "1"));
      REQUIRE(proxy.has_struck());
    }
    // MySQL can tell only by what the transaction stored.
    const bool is_unknown =
        !box.destination.is_postgres() && (load == "append" || load == "full_refresh");
    CHECK(outcome["status"] == (is_unknown ? "unknown" : "success"));
    trial.check_aftermath(outcome);
  }
}

TEST_CASE("the process dies at a named failure point", "[faults]") {
  const auto [load, server] = EACH(loads_on_servers());
  Sandbox box(server);
  Trial trial(box, load);
  Strings points = {"prepared", "before_commit", "before_report"};
  if (load == "transform" && !box.destination.is_postgres()) points.emplace_back("before_rename");
  for (const std::string& point : points) {
    CAPTURE(point);
    trial.change_source();
    box.set_variable("ROWLIFT_DIE_AT", point);
    const Outcome outcome =
        box.shell("exec rowlift_with_failure_points run " + box.file(trial.task()));
    REQUIRE(outcome.exit_status == -SIGKILL);
    trial.check_aftermath(outcome);  // The released program ignores the variable.
  }
}

TEST_CASE("the destination's server restarts, and the run tries again", "[faults]") {
  const std::string load = EACH(runs_long_form() ? trial_loads() : Strings{"incremental"});
  const Server server = EACH(engines());
  Sandbox box({server.is_postgres() ? mariadb() : postgres(), server});
  Trial trial(box, load);
  trial.change_source();
  FaultProxy proxy(box.destination, Harm::suspend, sends_rows);
  const auto [outcome, was_struck] =
      run_until_struck(box, trial.task().with("destination.uri", proxy.uri()).with("retries", "2"),
                       proxy, [&](Call&) { box.destination.restart_server(); });
  REQUIRE(was_struck);
  CHECK(outcome["status"] == "success");
  CHECK_THAT(outcome, WarnsOnce("attempt 1"));
  trial.check_aftermath(outcome);
}

TEST_CASE("a deadlock rolls the run back, and it tries again", "[faults]") {
  Sandbox box(EACH(engines()));
  const std::string load = EACH(runs_long_form() ? modes() : Strings{"upsert"});
  Trial trial(box, load);
  trial.change_source();
  // The other party has written more, and so MySQL spares it; PostgreSQL ends whoever looks first.
  Database& other = box.destination;
  other.run(
      "CREATE TABLE locks (id int PRIMARY KEY, n int); CREATE TABLE ballast (n int);"
      "INSERT INTO locks VALUES (1, 0), (2, 0)");
  const std::string take = "UPDATE locks SET n = n + 1 WHERE id = ";
  other.on_insert("true", take + "1; " + take + "2");
  other.run(other.pick("SET deadlock_timeout = '1min'; ", "") + "BEGIN; " + take + "2");
  for (int row = 0; row < 50; ++row) other.run("INSERT INTO ballast VALUES (1)");
  Session watcher(other.server(), other.name());
  Call run = box.start(trial.task().with("retries", "1"));
  wait_until("the run to wait", [&] {
    return watcher.number(watcher.pick("SELECT count(*) FROM pg_locks WHERE NOT granted",
                                       "SELECT count(*) FROM information_schema.processlist "
                                       "WHERE info LIKE 'UPDATE locks%id = 2'")) > 0;
  });
  other.run(take + "1; ROLLBACK");
  const Outcome outcome = run.finish();
  CHECK_THAT(outcome, Commits());
  CHECK_THAT(outcome, WarnsOnce("eadlock"));
  CHECK(other.count("name = 'g2'") == 3);
}

TEST_CASE("a serialization failure is retried, as often as the task says", "[faults]") {
  Sandbox box(postgres());
  box.create("id int");
  box.source.insert("(1)");
  box.destination.run("CREATE SEQUENCE attempts");
  box.destination.on_insert("nextval('attempts') < 4", "RAISE SQLSTATE '40001'");
  const Task task = append().with(
      "destination.uri", replace_all(box.destination.uri(), "postgres://", "cockroachdb://"));

  CHECK_THAT(box.run(task.with("retries", "1")), Fails("transaction_conflict"));
  CHECK(box.destination.number("SELECT last_value FROM attempts") == 2);
  CHECK_THAT(box.run(task.with("retries", "1")), Commits("read 1, inserted 1"));
  CHECK(box.destination.rows() == "1");
}

TEST_CASE("a held lock, or a second run, fails a run and changes nothing", "[faults]") {
  Sandbox box(EACH(engines()));
  const std::string load = EACH(runs_long_form() ? trial_loads() : Strings{"resumable"});
  Trial trial(box, load);
  trial.change_source();
  box.destination.run(box.destination.pick("BEGIN; LOCK TABLE items", "LOCK TABLES items WRITE"));
  const Outcome held = box.run(trial.task().with("lock_timeout_seconds", "1"));
  box.destination.run(box.destination.pick("ROLLBACK", "UNLOCK TABLES"));
  CHECK_THAT(held, Fails("lock_timeout"));
  trial.check_aftermath(held);

  trial.change_source();
  FaultProxy proxy(box.destination, Harm::suspend, sends_rows);
  const auto [first, was_struck] =
      run_until_struck(box, trial.task().with("destination.uri", proxy.uri()), proxy,
                       [&](Call&) { CHECK_THAT(box.run(trial.task()), Fails("locked")); });
  REQUIRE(was_struck);
  CHECK(first["status"] == "success");
  trial.check_aftermath(first);
}

TEST_CASE("a report that has nowhere to go comes on stderr", "[faults]") {
  Sandbox box(EACH(engines()));
  Trial trial(box, EACH(runs_long_form() ? trial_loads() : Strings{"incremental"}));
  for (const std::string output : {"--report /dev/full", ">/dev/full", ">&-"}) {
    trial.change_source();
    const Outcome outcome = box.shell("rowlift run " + box.file(trial.task()) + " " + output);
    CHECK_THAT(outcome, Exits(1, {"io_error"}));
    trial.check_aftermath({.out = outcome.err.substr(outcome.err.find("{\"report_version\""))});
  }
}

TEST_CASE("a full disk under the rejects file rolls the run back", "[faults]") {
  Sandbox box(EACH(engines()));
  const std::string mode = EACH(modes());
  box.create("id int, name text", id_column(mode) + ", name varchar(3)");
  box.source.insert("(1, 'fit'), (2, 'too long')");

  CHECK_THAT(box.run(Task(mode).skipping().with("rejects_file", "/dev/full")),
             Fails("io_error", {"/dev/full"}));
  CHECK(box.destination.count() == 0);
}

}  // namespace
}  // namespace rowlift::test
