// What a login gives away to a MySQL server that has no TLS.

#include "harness/mysql_proxy.h"
#include "harness/pipeline.h"

namespace rowlift::test {
namespace {

using namespace std::string_literals;

const char* const kLoginSecret = "Zq7secretXv9";

// The server answers the login by asking for another method.
std::function<void(MysqlPacket&)> asks_for(const std::string& method) {
  return [method](MysqlPacket& packet) {
    if (packet.is_reply && packet.number == 2) packet.body = "\xfe" + method + "\0\4Password:"s;
  };
}

TEST_CASE("nothing is sent to a server that lacks the TLS that was asked for",
          "[connection][tls][login]") {
  Sandbox box(EACH(engines(Family::mysql)));
  box.create("id int");
  const User user = box.source.create_user(kLoginSecret);
  for (const std::string mode : {"REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"}) {
    CAPTURE(mode);
    MysqlProxy proxy(box.source, asks_for("mysql_clear_password"));
    const std::string uri = proxy.uri(user) + "?ssl-mode=" + mode + "&ssl-ca=" + tls_file("ca.pem");
    CHECK_THAT(box.run(append().with("source.uri", uri)), Fails("connection_failed"));
    CHECK_THAT(box.run(append().with("destination.uri", uri)), Fails("connection_failed"));
    CHECK(proxy.sent().empty());
  }
}

TEST_CASE("a server that asks for no password gets no statement without that TLS",
          "[connection][tls][login]") {
  Sandbox box(EACH(engines(Family::mysql)));
  box.create("id int");
  // Its greeting ends with a method that no library has, and then it lets the user in.
  MysqlProxy proxy(box.source, [](MysqlPacket& packet) {
    std::string& body = packet.body;
    if (!packet.is_reply) return;
    if (packet.number == 0)
      body = body.substr(0, body.rfind('\0', body.size() - 2)) + "\0password\0"s;
    if (packet.number >= 2) body = "\0\0\0\2\0\0\0"s;
  });

  CHECK_THAT(box.run(append().with("source.uri", proxy.uri() + "?ssl-mode=REQUIRED")),
             Fails("connection_failed"));
  CHECK_THAT(join(proxy.sent(), "\n"), !Catch::Contains("SET NAMES"));
}

TEST_CASE("a server that asks for the password in clear does not get it",
          "[connection][tls][login]") {
  Sandbox box(EACH(engines(Family::mysql)));
  box.create("id int");
  box.set_variable("LIBMYSQL_ENABLE_CLEARTEXT_PLUGIN", "1");
  const User user = box.source.create_user(kLoginSecret);
  for (const std::string method : {"mysql_clear_password", "dialog"}) {
    for (const std::string options : {"", "?ssl-mode=DISABLED"}) {
      CAPTURE(method, options);
      MysqlProxy proxy(box.source, asks_for(method));
      CHECK_THAT(box.run(append().with("source.uri", proxy.uri(user) + options)),
                 Fails("access_denied", {"in clear"}));
      CHECK_THAT(join(proxy.sent(), "\n"), !Catch::Contains(kLoginSecret));
    }
  }
}

TEST_CASE("a pipeline keeps its password from such a server too", "[pipeline][tls][login]") {
  PipelineBox box({EACH(engines(Family::mysql)), postgres()});
  box.create("id int PRIMARY KEY");
  MysqlProxy proxy(box.source, asks_for("mysql_clear_password"));
  const std::string uri = proxy.uri(box.source.create_user(kLoginSecret));
  const std::string file =
      box.write("proxied.yaml", replace_all(box.read(box.file()), box.source.uri(), uri));

  CHECK_THAT(box.rowlift({"run", "--until-caught-up", file}), Stops("access_denied", {"in clear"}));
  CHECK_THAT(join(proxy.sent(), "\n"), !Catch::Contains(kLoginSecret));
}

TEST_CASE("a first login without TLS encrypts the password with the server's key",
          "[connection][tls][login][mysql_8]") {
  Sandbox box(mysql());
  box.create("id int");
  box.source.insert("(1)");
  const User user = box.source.create_user(kLoginSecret);
  box.source.grant("SELECT", "items", user);
  const std::string method = GENERATE("caching_sha2_password", "sha256_password");
  box.source.run("ALTER USER " + user.name + " IDENTIFIED WITH " + method + " BY '" + kLoginSecret +
                 "'");
  const std::string options =
      GENERATE(""s, "?ssl-cert=" + tls_file("client.pem") + "&ssl-key=" + tls_file("client.key"));
  CAPTURE(method, options);
  MysqlProxy proxy(box.source);

  CHECK_THAT(box.run(append().with("source.uri", proxy.uri(user) + options)),
             Commits("read 1, inserted 1"));
  CHECK_THAT(join(proxy.sent(), "\n"), !Catch::Contains(kLoginSecret));
}

}  // namespace
}  // namespace rowlift::test
