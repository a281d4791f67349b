// Poolers, replicas and roles with few rights.

#include <unistd.h>

#include <csignal>

#include "harness/gate.h"
#include "harness/global_setting.h"
#include "harness/local_port.h"
#include "harness/trial.h"

namespace rowlift::test {
namespace {

// A PostgreSQL program in front of the tests' server, on a port of its own.
class Sidecar {
 public:
  // `script` finds the port in $PORT, a folder in $HOME and, in $AS, what keeps root's rights from
  // a command.
  explicit Sidecar(const std::string& script) : server_(postgres()) {
    server_.port = split(split(LocalPort().uri("x"), ":").back(), "/").front();
    process_.emplace(
        Strings{"bash", "-euc", R"([ -z "$AS" ] || chown nobody .; )" + script},
        Strings{"PORT=" + server_.port, "HOME=" + home_.path("").string(),
                "PATH=" + std::string(std::getenv("PATH")) + ":/usr/sbin",
                std::string("AS=") +
                    (geteuid() == 0 ? "setpriv --reuid=nobody --regid=nogroup --clear-groups" : ""),
                "PGHOST=127.0.0.1", "PGPORT=" + postgres().port, "PGUSER=" + server_.user,
                "PGPASSWORD=" + server_.password},
        home_.path(""));
    wait_until("a server to start", [&] {
      if (process_->has_ended()) throw std::runtime_error(process_->take_errors());
      return Process({"pg_isready", "-h", "127.0.0.1", "-p", server_.port}).wait().status == 0;
    });
  }
  ~Sidecar() {
    if (process_->has_ended()) return;
    process_->signal(SIGQUIT);
    process_->wait();
  }

  const Server& server() const { return server_; }
  std::string uri(const Database& database) const {
    return replace_all(database.uri(), ":" + postgres().port + "/", ":" + server_.port + "/");
  }

 private:
  Workspace home_;
  Server server_;
  std::optional<Process> process_;
};

// The next client gets the server connection that was used last, with whatever a run left in it.
const std::string kPooler = R"(
cat >pooler.ini <<INI
[databases]
* = host=127.0.0.1 port=$PGPORT user=$PGUSER password=$PGPASSWORD
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $PORT
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 2
server_reset_query = DISCARD ALL
server_reset_query_always = $RESETS
INI
exec $AS pgbouncer pooler.ini)";

const std::string kStandby = R"script(
bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
$AS "$bin/pg_basebackup" --pgdata=data --write-recovery-conf --checkpoint=fast --no-sync
exec $AS "$bin/postgres" -D data -h 127.0.0.1 -p "$PORT" -k '' -F --max_replication_slots=64)script";

TEST_CASE("every load works behind PgBouncer in transaction mode", "[deployment]") {
  // One pooler forgets the session after every transaction, and the other never does.
  const Sidecar forgetful("RESETS=1;" + kPooler);
  const Sidecar retentive("RESETS=0;" + kPooler);
  for (const std::string& load : trial_loads()) {
    CAPTURE(load);
    Sandbox box(postgres());
    Trial trial(box, load);
    for (const Sidecar* pooler : {&forgetful, &retentive, &retentive}) {
      trial.change_source();
      const Task task = trial.task()
                            .with("source.uri", pooler->uri(box.source))
                            .with("destination.uri", pooler->uri(box.destination))
                            .with("name", "through_" + pooler->server().port);
      CHECK_THAT(box.run(task), Commits());
      CHECK_THAT(box.verify(task), Exits(0));
    }
    Session next_client(retentive.server(), box.destination.name());
    CHECK(next_client.run("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' UNION ALL "
                          "SELECT count(*) FROM pg_class WHERE relpersistence = 't'") == "0; 0");
    CHECK(next_client.run("SHOW lock_timeout") == "0");
  }
}

TEST_CASE("every mode reads from a PostgreSQL standby", "[deployment]") {
  Sandbox box(postgres());
  box.source.create("id int PRIMARY KEY, name text");
  box.source.generate(1000, "n, 'x'");
  const Sidecar standby(kStandby);
  REQUIRE(Session(standby.server(), box.source.name()).run("SELECT pg_is_in_recovery()") == "t");
  for (const std::string& mode : modes()) {
    box.destination.create(id_column(mode) + ", name text");
    CHECK_THAT(
        box.run(
            Task(mode).with("source.uri", standby.uri(box.source)).with("source.parallel", "2")),
        Commits("read 1000, inserted 1000"));
  }
}

TEST_CASE("every mode reads from a read-only MySQL server", "[deployment]") {
  Sandbox box({EACH(engines(Family::mysql)), postgres()});
  box.source.create("id int PRIMARY KEY, name text");
  box.source.insert("(1, 'x')");
  const User reader = box.source.create_user();
  box.source.grant("SELECT", "items", reader);
  const GlobalSetting read_only(box.source, "read_only", "1");
  for (const std::string& mode : modes()) {
    box.destination.create(id_column(mode) + ", name text");
    CHECK_THAT(box.run(Task(mode).with("source.uri", box.source.uri(reader))),
               Commits("read 1, inserted 1"));
  }
}

TEST_CASE("a slow destination does not make a MySQL source drop the read", "[deployment]") {
  Sandbox box({EACH(engines(Family::mysql)), postgres()});
  box.create("id int", "id int, name text");
  box.source.generate(60, "n");
  const GlobalSetting impatient(box.source, "net_write_timeout", "1");
  Gate gate(box.destination, "NEW.id = 1");
  Call run = box.start(append().query("SELECT id, repeat('x', 1000000) AS name FROM items"));
  gate.wait_for(run);
  box.destination.run("SELECT pg_sleep(2.5)");
  gate.open();
  CHECK_THAT(run.finish(), Commits("read 60, inserted 60"));
}

TEST_CASE("the documented privileges are enough", "[deployment]") {
  Sandbox box(EACH(engines()));
  Database& destination = box.destination;
  const std::string mode = EACH(modes());
  CAPTURE(mode);
  Trial trial(box, mode);
  const User reader = box.source.create_user();
  box.source.grant("SELECT", "items", reader);
  const User writer = destination.create_user();
  destination.grant("INSERT", "items", writer);
  if (mode == "full_refresh") {
    destination.grant(destination.pick("TRUNCATE", "DELETE"), "items", writer);
    if (!destination.is_postgres())
      destination.grant("REFERENCES", destination.name() + ".*", writer);
  } else if (mode != "append") {
    destination.grant(mode == "incremental" ? "SELECT" : "SELECT, UPDATE", "items", writer);
    destination.grant("SELECT, INSERT, UPDATE", "_rowlift_state", writer);
  }
  trial.change_source();
  const Outcome outcome = box.run(trial.task()
                                      .with("source.uri", box.source.uri(reader))
                                      .with("destination.uri", destination.uri(writer)));
  CHECK_THAT(outcome, Commits());
  trial.check_aftermath(outcome);
}

TEST_CASE("a server's request for a local file is refused", "[deployment]") {
  Sandbox box(mariadb());
  box.create("name text");
  box.source.insert("('row')");
  const std::string file = box.path(box.write("private.txt", "private\n"));

  CHECK_THAT(
      box.run(append().with("pre_sql", "SET STATEMENT sql_notes = 1 FOR LOAD DATA LOCAL INFILE '" +
                                           file + "' INTO TABLE items")),
      Fails("query_failed", {"never sends"}));
  CHECK(box.destination.count() == 0);
}

TEST_CASE("the rejects file is private to its owner", "[deployment]") {
  Sandbox box(postgres());
  box.create("name text", "name varchar(3)");
  box.source.insert("('too long')");
  const std::string file = box.file(append().skipping().with("rejects_file", "rejects"));
  CHECK(
      box.shell("umask 0; rowlift run --partial-ok " + file + " >report; stat -c %a rejects").out ==
      "600\n");
}

}  // namespace
}  // namespace rowlift::test
