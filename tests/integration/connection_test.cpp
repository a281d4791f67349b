#include "harness/global_setting.h"
#include "harness/local_port.h"
#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

const char* const kPassword = "Zq7p@:/#%1Xv9";
const char* const kEncodedPassword = "Zq7p%40%3A%2F%23%251Xv9";

void check_keeps_secret(const Outcome& outcome) {
  CHECK_THAT(outcome.printed(), !Catch::Contains("Zq7") && !Catch::Contains("Xv9"));
}

// Returns a user who may read the source.
User create_loader(Sandbox& box) {
  box.create("id int");
  box.source.insert("(1)");
  User reader = box.source.create_user(kPassword);
  box.source.grant("SELECT", "items", reader);
  return reader;
}

TEST_CASE("a password full of punctuation connects, and is never printed", "[connection]") {
  Sandbox box(EACH(engines()));
  const std::string user = create_loader(box).name;
  box.set_variable("SECRET", kPassword);
  const Task bare = append().with("source.uri", box.source.uri({user, ""}));

  for (const Task& task :
       {append().with("source.uri", box.source.uri({user, kEncodedPassword})),
        append().with("source.uri", box.source.uri({user, "${SECRET}"})),
        bare.with("source.password", kPassword), bare.with("source.password", "${SECRET}"),
        bare.with("source.password_file", box.write("secret", kPassword + std::string("\n")))}) {
    INFO(task.yaml());
    const Outcome outcome = box.run(task);
    CHECK_THAT(outcome, Commits("read 1, inserted 1"));
    check_keeps_secret(outcome);
    check_keeps_secret(box.plan(task));
  }
}

TEST_CASE("a wrong password is access_denied", "[connection]") {
  Sandbox box(EACH(engines()));
  const std::string uri = box.source.uri({create_loader(box).name, "Zq7wrongXv9"});

  for (const char* side : {"source.uri", "destination.uri"}) {
    const Outcome outcome = box.run(append().with(side, uri));
    CHECK_THAT(outcome, Fails("access_denied"));
    CHECK(outcome["error/retryable"] == "false");
    check_keeps_secret(outcome);
  }
}

TEST_CASE("a server that is not there is connection_failed", "[connection]") {
  Sandbox box(EACH(engines()));
  create_loader(box);
  const LocalPort port;
  const std::string uri =
      port.uri(box.source.server().scheme, std::string("etl:") + kEncodedPassword);

  const Outcome outcome = box.run(append().with("destination.uri", uri));
  CHECK_THAT(outcome, Fails("connection_failed", {"127.0.0.1"}));
  CHECK(outcome["error/retryable"] == "true");
  check_keeps_secret(outcome);
}

TEST_CASE("a malformed URI does not give its password away", "[connection]") {
  const Workspace workspace;
  const LocalPort port;
  const std::string scheme = GENERATE("postgres", "mysql", "oracle");
  const std::string good = port.uri("postgres");

  for (const std::string& uri :
       {port.uri(scheme, "etl:Zq7%zzXv9"), port.uri(scheme, "etl:Zq7Xv9") + "?bogus=1",
        port.uri(scheme) + "?password=Zq7Xv9&bogus=1"}) {
    CAPTURE(uri);
    const Task task = append().with("source.uri", good).with("destination.uri", uri);
    const Outcome outcome = workspace.rowlift({"run", workspace.write("task.yaml", task.yaml())});
    CHECK(outcome.exit_status > 0);
    check_keeps_secret(outcome);
  }
}

TEST_CASE("PostgreSQL URIs mean what they mean to libpq", "[connection]") {
  Sandbox box(postgres());
  const std::string user = create_loader(box).name;
  std::string uri = box.source.uri({user, ""});

  SECTION("PGPASSWORD") { box.set_variable("PGPASSWORD", kPassword); }
  SECTION("a password file") {
    box.write("pgpass", "*:*:*:" + user + ":" + replace_all(kPassword, ":", "\\:") + "\n");
    box.set_variable("PGPASSFILE", box.path("pgpass"));
  }
  SECTION("a service") {
    box.write("services", "[shop]\nhost=127.0.0.1\nport=" + postgres().port +
                              "\ndbname=" + box.source.name() + "\nuser=" + user +
                              "\npassword=" + kPassword + "\n");
    box.set_variable("PGSERVICEFILE", box.path("services"));
    uri = "postgresql://?service=shop";
  }
  SECTION("a host name with an underscore") {
    uri = replace_all(box.source.uri(), "127.0.0.1", "shop_db") + "?hostaddr=127.0.0.1";
  }
  CHECK_THAT(box.run(append().with("source.uri", uri)), Commits("read 1, inserted 1"));
}

TEST_CASE("a socket connects", "[connection]") {
  Sandbox box(EACH(engines()));
  create_loader(box);
  const std::string socket =
      box.source.run(box.source.pick("SHOW unix_socket_directories", "SELECT @@socket"));
  const std::string uri =
      box.source.is_postgres()
          ? box.source.uri() + "?host=" + socket
          : replace_all(box.source.uri(), "127.0.0.1:" + box.source.server().port, "localhost") +
                "?socket=" + socket;

  CHECK_THAT(box.run(append().with("source.uri", uri)), Commits("read 1, inserted 1"));
}

TEST_CASE("TLS checks the server's certificate", "[connection][tls]") {
  Sandbox box(EACH(engines()));
  create_loader(box);
  const std::string verify =
      box.source.pick("?sslmode=verify-full&sslrootcert=", "?ssl-mode=VERIFY_IDENTITY&ssl-ca=");
  const auto over = [&](const std::string& options) {
    return append()
        .with("source.uri", box.source.uri() + options)
        .with("destination.uri", box.destination.uri() + options);
  };

  CHECK_THAT(box.run(over(verify + tls_file("ca.pem"))), Commits("read 1, inserted 1"));
  CHECK_THAT(box.run(over(verify + tls_file("other-ca.pem"))), Fails("connection_failed"));

  // The same address under a name that the certificate does not hold.
  const std::string alias = replace_all(box.source.uri(), "127.0.0.1", "localhost");
  CHECK_THAT(box.run(append().with("source.uri", alias + verify + tls_file("ca.pem"))),
             Fails("connection_failed"));
}

TEST_CASE("sslmode decides whether PostgreSQL is encrypted", "[connection][tls]") {
  Sandbox box(postgres());
  box.destination.create("ssl boolean, client_dn text");
  const Task task =
      full_refresh().query("SELECT ssl, client_dn FROM pg_stat_ssl WHERE pid = pg_backend_pid()");
  const auto seen_with = [&](const std::string& options) {
    CHECK_THAT(box.run(task.with("source.uri", box.source.uri() + options)), Commits());
    return box.destination.rows();
  };

  CHECK(seen_with("?sslmode=disable") == "f|NULL");
  CHECK(seen_with("?sslmode=require&sslcert=" + tls_file("client.pem") +
                  "&sslkey=" + tls_file("client.key")) == "t|/CN=rowlift client");
}

TEST_CASE("ssl-mode and a client certificate satisfy a MySQL account", "[connection][tls]") {
  Sandbox box(EACH(engines(Family::mysql)));
  const std::string user = create_loader(box).name;
  const auto run_with = [&](const std::string& options) {
    return box.run(append().with("source.uri", box.source.uri({user, kEncodedPassword}) + options));
  };

  box.source.run("ALTER USER " + user + " REQUIRE SSL");
  CHECK_THAT(run_with(""), Commits());
  CHECK_THAT(run_with("?ssl-mode=REQUIRED"), Commits());
  CHECK_THAT(run_with("?ssl-mode=VERIFY_CA&ssl-ca=" + tls_file("ca.pem")), Commits());
  CHECK_THAT(run_with("?ssl-mode=VERIFY_CA&ssl-ca=" + tls_file("other-ca.pem")),
             Fails("connection_failed"));
  CHECK_THAT(run_with("?ssl-mode=DISABLED"), Fails("access_denied"));

  box.source.run("ALTER USER " + user + " REQUIRE X509");
  CHECK_THAT(run_with("?ssl-mode=REQUIRED"), Fails("access_denied"));
  CHECK_THAT(run_with("?ssl-mode=REQUIRED&ssl-cert=" + tls_file("client.pem") +
                      "&ssl-key=" + tls_file("client.key")),
             Commits());
}

TEST_CASE("MySQL's session defaults change no value and no count", "[settings]") {
  Sandbox box(EACH(routes(Family::mysql, Family::mysql)));
  const auto uri_with_odd_defaults = [](Database& database) {
    // Only accounts named odd_* are affected, so other tests may share the server.
    const std::string modes = database.server().is_mariadb() ? ",EMPTY_STRING_IS_NULL" : "";
    const std::string defaults =
        "SET sql_mode = if($odd, ''ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH" + modes +
        "'', @@sql_mode), "
        "sql_select_limit = cast(if($odd, 1, @@sql_select_limit) AS unsigned), "
        "sql_safe_updates = if($odd, 1, 0), sql_notes = if($odd, 0, 1)";
    database.run("SET GLOBAL init_connect = '" +
                 replace_all(defaults, "$odd", "user() LIKE ''odd%''") + "'");
    const User user = database.create_user("letmein", "odd");
    database.grant("ALL", database.name() + ".*", user);
    return database.uri(user);
  };
  // A server that kept its init_connect would stop later tests from reusing connections.
  const GlobalSetting of_source(box.source, "init_connect", "''");
  const GlobalSetting of_destination(box.destination, "init_connect", "''");
  const std::string source = uri_with_odd_defaults(box.source);
  const std::string destination = uri_with_odd_defaults(box.destination);
  box.source.create("id int, name varchar(9), code char(4)");
  box.source.insert(R"((1, '', 'a'), (2, '\N', ''), (3, NULL, NULL), (4, x'09275c', 'b'))");

  for (const std::string& mode : modes()) {
    CAPTURE(mode);
    box.destination.create(id_column(mode) + ", name varchar(9), code varchar(4)");
    CHECK_THAT(box.run(Task(mode).with("source.uri", source).with("destination.uri", destination)),
               Commits("read 4, inserted 4"));
    CHECK(box.destination.rows("id, hex(name), hex(code)") ==
          "1||61; 2|5C4E|; 3|NULL|NULL; 4|09275C|62");
  }
}

}  // namespace
}  // namespace rowlift::test
