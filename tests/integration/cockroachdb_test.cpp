// There is no CockroachDB to test with. These show what rowlift sends to a server that it takes for
// one, and how it reads that server's error codes, with PostgreSQL in its place.

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "harness/local_port.h"
#include "harness/pipeline.h"

namespace rowlift::test {
namespace {

// Relays to PostgreSQL, and adds the parameter by which CockroachDB announces itself.
class AnnouncingRelay {
 public:
  AnnouncingRelay() {
    port_.listen();
    thread_ = std::jthread([this](const std::stop_token& stop) {
      std::vector<std::jthread> links;
      for (pollfd listener{port_.descriptor(), POLLIN}; !stop.stop_requested();) {
        if (poll(&listener, 1, 10) > 0)
          links.emplace_back(relay, accept4(listener.fd, nullptr, nullptr, SOCK_CLOEXEC));
      }
    });
  }

  std::string uri(const Database& database) const {
    const std::string uri = port_.uri("postgresql", postgres().user + ":" + postgres().password);
    return uri.substr(0, uri.rfind('/') + 1) + database.name() + "?sslmode=disable";
  }

 private:
  static void relay(int client) {
    using namespace std::string_literals;
    const std::string ready = "Z\0\0\0\5I"s;
    const std::string announcement = "S\0\0\0\x19"s + "crdb_version\0v26.1.0\0"s;
    const int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(std::stoi(postgres().port)),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    bool is_open =
        connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
    bool has_announced = false;
    std::array<pollfd, 2> ends = {{{client, POLLIN}, {server, POLLIN}}};
    while (is_open && poll(ends.data(), ends.size(), -1) > 0) {
      const size_t from = ends[0].revents != 0 ? 0 : 1;
      std::string bytes(65536, '\0');
      bytes.resize(std::max<ssize_t>(0, read(ends[from].fd, bytes.data(), bytes.size())));
      if (from == 1 && bytes.ends_with(ready) && !std::exchange(has_announced, true))
        bytes.insert(bytes.size() - ready.size(), announcement);
      is_open = send(ends[1 - from].fd, bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0;
    }
    close(client);
    close(server);
  }

  LocalPort port_;
  std::jthread thread_;
};

std::string as_cockroachdb(const Database& database) {
  return replace_all(database.uri(), "postgres://", "cockroachdb://");
}

TEST_CASE("CockroachDB is loaded at SERIALIZABLE, under either scheme", "[dialect]") {
  Sandbox box(postgres());
  const AnnouncingRelay relay;
  box.create("id int",
             "id int PRIMARY KEY, level text DEFAULT current_setting('transaction_isolation')");
  box.source.insert("(1)");
  const std::string uri =
      GENERATE(true, false) ? relay.uri(box.destination) : as_cockroachdb(box.destination);

  CHECK_THAT(box.run(upsert().with("destination.uri", uri)), Commits());
  CHECK(box.destination.rows() == "1|serializable");
  // It has no advisory locks, so a run's lock is a row.
  CHECK(box.destination.tables() == "_rowlift_state; items");
}

TEST_CASE("a pipeline refuses CockroachDB under PostgreSQL's scheme", "[dialect][pipeline]") {
  PipelineBox box({postgres(), postgres()});
  const AnnouncingRelay relay;
  box.create("id int PRIMARY KEY");
  const Database& side = GENERATE(true, false) ? box.source : box.sink_database();
  box.write("relayed.yaml", replace_all(box.read(box.file()), side.uri(), relay.uri(side)));

  const Outcome outcome = box.rowlift({"run", "--until-caught-up", "relayed.yaml"});
  CHECK(outcome["error/code"] == "unsupported_engine");
}

TEST_CASE("CockroachDB's commit in part is not reported as a rollback", "[dialect][commit]") {
  Sandbox box(postgres());
  box.create("id int");
  box.source.insert("(1)");
  box.destination.run(
      "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE SQLSTATE 'XXA00'; "
      "END $$; CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON items INITIALLY DEFERRED FOR "
      "EACH ROW EXECUTE FUNCTION fail()");

  const Outcome outcome =
      box.run(append().with("destination.uri", as_cockroachdb(box.destination)));
  CHECK(outcome["error/code"] == "commit_unknown");
  CHECK(outcome["status"] == "unknown");
}

TEST_CASE("CockroachDB gets its history columns outside a transaction block", "[dialect]") {
  Sandbox box(postgres());
  box.create("id int, name text");
  box.source.insert("(1, 'a')");
  // A statement that runs alone starts at the same moment as its transaction.
  box.destination.run(
      "CREATE FUNCTION locked() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN IF now() <> "
      "statement_timestamp() THEN RAISE 'schema_locked' USING ERRCODE = '57000'; END IF; END $$;"
      "CREATE EVENT TRIGGER locked ON ddl_command_start WHEN TAG IN ('ALTER TABLE') EXECUTE "
      "FUNCTION locked()");

  CHECK_THAT(box.run(history().with("destination.uri", as_cockroachdb(box.destination))),
             Commits("read 1, inserted 1"));
}

}  // namespace
}  // namespace rowlift::test
