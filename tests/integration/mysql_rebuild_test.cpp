// A transform's target on MySQL keeps what the operator added, or is not rebuilt.

#include "harness/mysql_proxy.h"
#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

Task summary_of(const std::string& columns) {
  return full_refresh().transform("SELECT " + columns + " FROM items", "summary");
}

void create_summary(Sandbox& box) {
  box.source.create("id int, tenant int, name varchar(9)");
  box.source.insert("(1, 2, 'a')");
  REQUIRE_THAT(box.run(summary_of("id, tenant")), Commits());
}

TEST_CASE("a rebuilt MySQL target keeps what the operator added", "[transform][rebuild]") {
  Sandbox box(EACH(engines(Family::mysql)));
  create_summary(box);
  box.destination.run(
      "ALTER TABLE summary ADD UNIQUE KEY by_id (id), ADD CHECK (tenant > 0), MODIFY tenant int "
      "DEFAULT 7 COMMENT 'whose', ADD loaded date DEFAULT '2024-01-01', ROW_FORMAT=COMPACT;"
      "ALTER TABLE summary PARTITION BY HASH (id) PARTITIONS 3");

  for (const char* columns : {"name, id, tenant", "name, id, tenant", "id, tenant"}) {
    CHECK_THAT(box.run(summary_of(columns)), Commits());
    CHECK(box.destination.columns("summary") == replace_all(columns, ",", ";") + "; loaded");
    const std::string definition = box.destination.run("SHOW CREATE TABLE summary");
    for (const char* part : {"by_id", "CHECK", "whose", "COMPACT", "PARTITIONS 3"})
      CHECK_THAT(definition, Catch::Contains(part));
    CHECK(box.destination.run("SELECT id, tenant, loaded FROM summary") == "1|2|2024-01-01");
  }
  CHECK(box.destination.tables() == "summary");
}

TEST_CASE("a rebuild on MySQL that would lose something is refused", "[transform][rebuild]") {
  Sandbox box(EACH(engines(Family::mysql)));
  create_summary(box);
  const auto [addition, columns] = GENERATE(table<std::string, std::string>({
      {"ADD KEY pair (id, tenant)", "id"},
      {"ADD CHECK (tenant > 0)", "id"},
      {"ALTER tenant SET DEFAULT 7", "id, name AS tenant"},
  }));
  CAPTURE(addition);
  box.destination.run("ALTER TABLE summary " + addition);
  const std::string before = box.destination.run("SHOW CREATE TABLE summary");

  CHECK_THAT(box.run(summary_of(columns)), Fails("dependent_objects", {"tenant"}));
  CHECK(box.destination.run("SHOW CREATE TABLE summary") == before);
  CHECK(box.destination.tables() == "summary");
}

TEST_CASE("a refresh on MySQL keeps a check's name, and triggers that its user cannot see",
          "[transform][rebuild]") {
  Sandbox box(EACH(engines(Family::mysql)));
  create_summary(box);
  Task task = summary_of("id, tenant");
  std::string survivor = "SHOW CREATE TABLE summary";
  SECTION("a check") {
    box.destination.run("ALTER TABLE summary ADD CONSTRAINT mine CHECK (id > 0)");
  }
  SECTION("a trigger") {
    box.destination.run("CREATE TRIGGER mine BEFORE UPDATE ON summary FOR EACH ROW SET NEW.id = 0");
    const User user = box.destination.create_user();
    box.destination.grant("SELECT, INSERT, DELETE, CREATE, DROP, ALTER",
                          box.destination.name() + ".*", user);
    task = task.with("destination.uri", box.destination.uri(user));
    survivor = "SHOW TRIGGERS";
    CHECK_THAT(box.run(task.query("SELECT * FROM items")), Fails("dependent_objects", {"trigger"}));
  }

  CHECK_THAT(box.run(task), Commits());
  CHECK_THAT(box.destination.run(survivor), Catch::Contains("mine"));
}

TEST_CASE("what is added to a MySQL target during its rebuild stays", "[transform][rebuild]") {
  Sandbox box(EACH(engines(Family::mysql)));
  create_summary(box);
  box.destination.run("ALTER TABLE summary ADD UNIQUE KEY (id)");
  box.source.replace("(5, 5, 'new')");
  const std::string addition =
      GENERATE("ALTER TABLE summary ADD KEY (tenant)",
               "CREATE TRIGGER mine BEFORE UPDATE ON summary FOR EACH ROW SET NEW.id = 0",
               "CREATE TABLE uses (id int, FOREIGN KEY (id) REFERENCES summary (id))");
  CAPTURE(addition);
  const auto definitions = [&] {
    return box.destination.run("SHOW CREATE TABLE summary; SHOW TRIGGERS; SHOW TABLES LIKE 'uses'");
  };
  std::string altered;
  // The last moment, when the copy is committed and no lock is held.
  const MysqlProxy proxy(box.destination, [&](const MysqlPacket& packet) {
    if (!contains(packet.body, "RENAME TABLE") || !altered.empty()) return;
    box.destination.run(addition);
    altered = definitions();
  });

  CHECK_THAT(box.run(summary_of("id, tenant").with("destination.uri", proxy.uri())),
             Fails(contains(addition, "uses") ? "dependent_objects" : "transaction_conflict"));
  CHECK(box.destination.run("SELECT id FROM summary") == "1");
  CHECK(definitions() == altered);
  CHECK_THAT(box.destination.tables(), !Catch::Contains("_rowlift_"));
}

TEST_CASE("a view that reads another table's column does not hold a rebuild up",
          "[transform][rebuild]") {
  Sandbox box(EACH(engines(Family::mysql)));
  create_summary(box);
  box.destination.create("id int, tenant int");
  box.destination.run(
      "CREATE VIEW joined AS SELECT s.id, i.tenant FROM summary s JOIN items i ON i.id = s.id");

  CHECK_THAT(box.run(summary_of("id")), Commits());
  CHECK_THAT(box.run(summary_of("tenant")), Fails("dependent_objects", {"joined"}));
}

}  // namespace
}  // namespace rowlift::test
