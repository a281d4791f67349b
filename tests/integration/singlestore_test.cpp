// What SingleStore's documentation rules out, on a server of the same protocol that goes by its
// name.

#include <algorithm>

#include "harness/mysql_proxy.h"
#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

// It names its maker, and ignores a session's time_zone.
void act_as_singlestore(MysqlPacket& packet) {
  if (packet.is_reply) return;
  packet.body =
      replace_all(packet.body, "@@version_comment", "'SingleStoreDB source distribution'");
  packet.body = replace_all(packet.body, " time_zone = ", " @ignored = ");
}

bool singlestore_refuses(const std::string& statement) {
  const auto has = [&](const char* part) { return contains(statement, part); };
  return has("USING utf8mb4") || has(" ESCAPE ") || has("SAVEPOINT") || has("GET_LOCK") ||
         has("RENAME TABLE") || (has("FOR UPDATE") && has("(SELECT")) ||
         (has("DROP ") && has(", ")) ||
         // It would be the shard key, which no UPDATE may set.
         (has("CREATE TEMPORARY") && has("PRIMARY KEY"));
}

TEST_CASE("SingleStore is known by its name, and is sent only SQL that it accepts", "[dialect]") {
  Sandbox box(EACH(engines(Family::mysql)));
  const std::string scheme = GENERATE("mysql", "singlestore");
  CAPTURE(scheme);
  MysqlProxy source(box.source, act_as_singlestore);
  MysqlProxy destination(box.destination, act_as_singlestore);
  const auto proxied = [&](const Task& task) {
    return task.with("source.uri", scheme + source.uri().substr(source.uri().find(':')))
        .with("destination.uri", scheme + destination.uri().substr(destination.uri().find(':')));
  };
  box.create("id int, name varchar(9), doc json");
  box.source.insert("(1, 'a', '{}'), (1, 'b', '[]'), (2, 'c', NULL), (NULL, 'd', NULL)");
  box.destination.insert("(9, 'gone', NULL)");
  box.destination.run("CREATE TABLE versions LIKE items; ALTER TABLE items ADD UNIQUE (id)");
  const Task deleting = proxied(
      upsert().skipping().with("delete_missing", "true").with("max_deleted_percent", "100"));
  const Task resumable = proxied(upsert()
                                     .with("name", "resumable")
                                     .with("incremental_column", "id")
                                     .with("source.where", "id > 1")
                                     .with("commit_every_rows", "1"));

  CHECK_THAT(box.run(deleting), Commits("read 4, inserted 2, deleted 1, deduplicated 1, failed 1"));
  CHECK_THAT(box.run(proxied(history().skipping().with("destination.table", "versions"))),
             Commits());
  CHECK_THAT(box.run(resumable), Commits());
  CHECK_THAT(box.state("reset", resumable), Exits(0));
  CHECK_THAT(box.rowlift({"run", box.file(proxied(upsert().skipping())), "--shard", "0/2"}),
             Commits());
  CHECK(box.destination.rows("id, name") == "1|b; 2|c");
  CHECK(box.destination.run("SELECT record_hash FROM versions WHERE id = 2") ==
        "76af510ce0dbe07f5c0e8b88368d17ef");
  for (MysqlProxy* proxy : {&source, &destination}) {
    Strings refused = proxy->sent();
    std::erase_if(refused, std::not_fn(singlestore_refuses));
    CHECK(join(refused, "\n") == "");
  }
}

TEST_CASE("SingleStore's own time zone shifts no instant", "[dialect][time_zone]") {
  Sandbox box(EACH(engines(Family::mysql)));
  box.create("id int, at $instant NULL");
  box.source.insert("(1, '2024-01-01 00:00:00.25')");
  MysqlProxy source(box.source, act_as_singlestore);
  MysqlProxy destination(box.destination, act_as_singlestore);

  const Task reading =
      incremental().with("incremental_column", "at").with("source.uri", source.uri());
  CHECK_THAT(box.run(reading), Commits("read 1, inserted 1"));
  box.source.insert("(2, '2024-01-01 00:00:01')");
  CHECK_THAT(box.run(reading), Commits("read 1, inserted 1"));
  CHECK(box.destination.rows() == box.source.rows());
  CHECK_THAT(box.run(append().with("destination.uri", destination.uri())),
             Fails("unsupported_table", {"at", "DATETIME"}));
}

}  // namespace
}  // namespace rowlift::test
