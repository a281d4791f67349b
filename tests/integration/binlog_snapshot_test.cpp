// A snapshot of MySQL joins the binlog exactly, and holds up no writer.

#include <future>

#include "harness/gate.h"
#include "harness/global_setting.h"
#include "harness/mysql_proxy.h"
#include "harness/pipeline.h"

namespace rowlift::test {
namespace {

// A user with the grants that the manual lists, and `more` on the database.
User create_follower(PipelineBox& box, const std::string& more = "") {
  User user = box.source.create_user();
  box.source.grant("REPLICATION CLIENT, REPLICATION SLAVE", "*.*", user);
  box.source.grant("SELECT" + more, box.source.name() + ".*", user);
  return user;
}

Outcome catch_up_from(PipelineBox& box, const std::string& uri) {
  return box.rowlift(
      {"run", "--until-caught-up",
       box.write("other.yaml", replace_all(box.read(box.file()), box.source.uri(), uri))});
}

bool asks_for_log_end(const MysqlPacket& packet) {
  return !packet.is_reply && packet.body.ends_with("SHOW BINARY LOG STATUS");
}

// Switches a server's GTIDs off while it lives. The mode moves one step at a time.
class WithoutGtids {
 public:
  explicit WithoutGtids(const Session& on)
      : first_(on, "gtid_mode", "ON_PERMISSIVE"),
        second_(on, "gtid_mode", "OFF_PERMISSIVE"),
        third_(on, "gtid_mode", "OFF") {}

 private:
  GlobalSetting first_;
  GlobalSetting second_;
  GlobalSetting third_;
};

TEST_CASE("a snapshot waits for no query and no open transaction", "[pipeline][binlog][snapshot]") {
  PipelineBox box({EACH(engines(Family::mysql)), postgres()});
  box.create("id int PRIMARY KEY");
  box.source.insert("(1)");
  Session writer(box.source.server(), box.source.name());
  Session reader(box.source.server(), box.source.name());
  writer.run("BEGIN; INSERT INTO items VALUES (2)");
  Gate gate(box.source);
  auto query = std::async(std::launch::async,
                          [&] { return reader.run("SELECT id FROM items WHERE pass_gate()"); });
  wait_until("the long query to start", [&] {
    return box.source.number(
               "SELECT count(*) FROM information_schema.processlist WHERE db = "
               "database() AND state = 'User lock'") == 1;
  });

  CHECK_THAT(catch_up_from(box, box.source.uri(create_follower(box))), Streams("snapshot 1"));
  gate.open();
  CHECK(query.get() == "1");
  writer.run("COMMIT");
  CHECK_THAT(box.catch_up(), Streams("inserted 1"));
  CHECK(box.mirrored("id") == "1; 2");
}

TEST_CASE("writes that land while a snapshot opens are logged once",
          "[pipeline][binlog][snapshot][mysql_8]") {
  PipelineBox box({mysql(), postgres()});
  const std::string key = GENERATE("PRIMARY KEY", "NOT NULL UNIQUE");
  box.create("code varchar(9) " + key + ", version int, note text");
  box.source.insert("('hot', 0, 'x'), ('m0', 0, NULL), ('d0', 0, ''), ('calm', 0, 'y')");
  box.tables = change_log();
  // Before each of the pipeline's statements, a row is updated, renamed, deleted and inserted.
  Session writer(mysql(), box.source.name());
  int version = 0;
  bool locked = false;
  MysqlProxy proxy(box.source, [&](MysqlPacket& packet) {
    locked = locked || contains(packet.body, "READ LOCK") || contains(packet.body, "LOCK TABLES");
    const bool reads_row = !packet.is_reply && contains(packet.body, "`items` LIMIT 1");
    if (locked || !(asks_for_log_end(packet) || reads_row)) return;
    const std::string old = std::to_string(version);
    const std::string next = std::to_string(++version);
    writer.run("BEGIN; UPDATE items SET version = " + next +
               " WHERE code = 'hot'; UPDATE items SET code = 'm" + next + "' WHERE code = 'm" +
               old + "'; DELETE FROM items WHERE code = 'd" + old +
               "'; INSERT INTO items VALUES ('d" + next + "', 0, ''); COMMIT");
  });

  CHECK_THAT(catch_up_from(box, proxy.uri()), Streams());
  CHECK_THAT(box.catch_up(), Streams());
  CHECK_THAT(join(proxy.sent(), "\n"),
             !Catch::Contains("READ LOCK") && !Catch::Contains("LOCK TABLES"));
  const std::string at = box.in_sink("SELECT min(version) FROM log WHERE code = 'hot'");
  CHECK(std::stoi(at) >= 3);
  CHECK(box.in_sink("SELECT code, version, note FROM log WHERE phase = 'snapshot' ORDER BY 1") ==
        "calm|0|y; d" + at + "|0|; hot|" + at + "|x; m" + at + "|0|NULL");
  CHECK(box.in_sink("SELECT count(*), count(DISTINCT version) FROM log WHERE code = 'hot'") ==
        box.source.run("SELECT version - " + at + " + 1, version - " + at +
                       " + 1 FROM items WHERE code = 'hot'"));
}

TEST_CASE("a busy table with no key is locked for a moment, and no other",
          "[pipeline][binlog][snapshot][mysql_8]") {
  PipelineBox box({mysql(), postgres()});
  box.create("n int");
  box.create("id int PRIMARY KEY", "notes");
  box.tables = change_log() + mirror("notes", "notes");
  Session writer(mysql(), box.source.name());
  bool locked = false;
  MysqlProxy proxy(box.source, [&](MysqlPacket& packet) {
    if (contains(packet.body, "LOCK TABLES")) locked = !contains(packet.body, "UNLOCK");
    if (!asks_for_log_end(packet)) return;
    writer.run("INSERT INTO notes SELECT count(*) FROM notes");
    if (!locked) writer.run("INSERT INTO items VALUES (1)");
  });

  CHECK_THAT(catch_up_from(box, proxy.uri(create_follower(box, ", LOCK TABLES"))), Streams());
  CHECK_THAT(box.catch_up(), Streams());
  CHECK_THAT(join(proxy.sent(), "\n"),
             Catch::Contains("`items` READ") && !Catch::Contains("`notes` READ"));
  CHECK(box.in_sink("SELECT count(*) FROM log") == box.source.run("SELECT count(*) FROM items"));
  CHECK(box.mirrored("id", "notes") == box.source.run("SELECT id FROM notes ORDER BY id"));
}

TEST_CASE("a transaction that is logged but not yet committed is in the snapshot",
          "[pipeline][binlog][snapshot][mysql_8]") {
  std::optional<WithoutGtids> anonymous;
  PipelineBox box({mysql(), postgres()});
  if (GENERATE(false, true)) anonymous.emplace(box.source);
  CAPTURE(anonymous.has_value());
  box.create("id int PRIMARY KEY");
  const GlobalSetting slow_commits(box.source, "binlog_group_commit_sync_delay", "1000000");
  Session writer(mysql(), box.source.name());
  Session watcher(mysql(), box.source.name());
  std::future<std::string> insert;
  bool opens_snapshot = false;
  MysqlProxy proxy(box.source, [&](MysqlPacket& packet) {
    opens_snapshot = opens_snapshot || contains(packet.body, "START TRANSACTION");
    if (!opens_snapshot || !asks_for_log_end(packet) || insert.valid()) return;
    const std::string end = watcher.run("SHOW BINARY LOG STATUS");
    insert =
        std::async(std::launch::async, [&] { return writer.run("INSERT INTO items VALUES (1)"); });
    wait_until("the insert to be logged",
               [&] { return watcher.run("SHOW BINARY LOG STATUS") != end; });
  });

  CHECK_THAT(catch_up_from(box, proxy.uri(create_follower(box))), Streams("snapshot 1"));
  CHECK(box.mirrored("id") == "1");
}

}  // namespace
}  // namespace rowlift::test
