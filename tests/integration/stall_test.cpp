// A source that falls silent in the middle of a read.

#include "harness/gate.h"
#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

// Some megabytes of rows arrive before the source waits at the gate.
Task silent_in_mid_read(Sandbox& box) {
  box.create("id int PRIMARY KEY", "id int, name text");
  box.source.generate(3000, "n");
  box.destination.insert("(0, 'old')");
  return full_refresh().query(
      "SELECT id, repeat('x', CASE WHEN id < 3000 THEN 1000 ELSE pass_gate() END) AS name FROM "
      "items");
}

std::string over_unix_socket(Database& database) {
  const Server& server = database.server();
  const std::string path =
      database.run(database.pick("SHOW unix_socket_directories", "SELECT @@socket"));
  return server.scheme + "://" + server.user + ":" + server.password + "@localhost:" + server.port +
         "/" + database.name() + database.pick("?host=", "?socket=") + path;
}

TEST_CASE("a silent source is logged, and then cut, over unix sockets too", "[stall]") {
  Sandbox box(EACH(engines()));
  Gate gate(box.source);
  Call run = box.start(silent_in_mid_read(box)
                           .with("source.uri", over_unix_socket(box.source))
                           .with("destination.uri", over_unix_socket(box.destination))
                           .with("stall_timeout_seconds", "2"));
  gate.wait_for(run);
  wait_until("the run to end", [&] { return run.has_ended(); });

  const Outcome outcome = run.finish();
  CHECK_THAT(outcome, Fails("connection_lost", {"stall_timeout_seconds"}));
  CHECK(contains(outcome.err, "no server has sent or taken a byte for 1 seconds"));
  CHECK(box.destination.rows() == "0|old");
}

TEST_CASE("a slow source on a unix socket is not taken for a silent one", "[stall]") {
  Sandbox box(postgres());
  box.destination.create("id int, name text");
  CHECK_THAT(box.run(append()
                         .query("SELECT n AS id, repeat('x', 20000) || pg_sleep(0.1) AS name FROM "
                                "generate_series(1, 30) n")
                         .with("source.uri", over_unix_socket(box.source))
                         .with("destination.uri", over_unix_socket(box.destination))
                         .with("stall_timeout_seconds", "2")),
             Commits("read 30, inserted 30"));
}

TEST_CASE("a silent source does not keep readers out of a truncated table", "[stall]") {
  Sandbox box({EACH(engines()), postgres()});
  Gate gate(box.source);
  Call run = box.start(silent_in_mid_read(box).with("stall_timeout_seconds", "39"));
  gate.wait_for(run);
  wait_until("the table to be truncated", [&] {
    return box.destination.number(
               "SELECT count(*) FROM pg_locks WHERE relation = 'items'::regclass AND mode = "
               "'AccessExclusiveLock'") > 0;
  });

  CHECK(box.destination.rows() == "0|old");
  CHECK_THAT(run.finish(), Fails("connection_lost", {"readers", "clear_with"}));
}

TEST_CASE("a pause that keeps no reader waiting, or is the destination's own, is borne",
          "[stall]") {
  Sandbox box(postgres());
  Gate gate(box.source);
  Call run = box.start(silent_in_mid_read(box)
                           .with("stall_timeout_seconds", "11")
                           .with("post_sql", "SELECT pg_sleep(1.6)"));
  std::string log;
  wait_until("the silence to be logged", [&] {
    return run.has_ended() || contains(log += run.take_errors(), "no server has");
  });
  gate.open();
  wait_until("post_sql to start", [&] {
    return run.has_ended() || box.destination.number(
                                  "SELECT count(*) FROM pg_stat_activity WHERE datname = "
                                  "current_database() AND wait_event = 'PgSleep'") > 0;
  });

  CHECK(box.destination.count() == 3000);
  CHECK_THAT(run.finish(), Commits());
}

}  // namespace
}  // namespace rowlift::test
