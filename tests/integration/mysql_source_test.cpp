// A MySQL source under migrations, and the order of its queries.

#include "harness/gate.h"
#include "harness/mysql_proxy.h"
#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

// It stops after pre-flight, and before its read.
Task gated_before_read(const Task& task) { return task.with("pre_sql", "['SELECT pass_gate()']"); }

TEST_CASE("a MySQL source that is migrated after pre-flight is not read by the old plan",
          "[migration]") {
  Sandbox box(Route{EACH(engines(Family::mysql)), postgres()});
  const Task task = GENERATE(full_refresh(), full_refresh().query("SELECT * FROM items"));
  box.create("id int, amount int", "id int, amount decimal(6,2)");
  box.source.insert("(1, 5)");
  Gate gate(box.destination);
  Call run = box.start(gated_before_read(task));
  gate.wait_for(run);
  box.source.run("ALTER TABLE items MODIFY amount decimal(6,2); UPDATE items SET amount = 5.75");
  gate.open();

  CHECK_THAT(run.finish(), Fails("transaction_conflict", {"amount", "decimal(6,2)"}));
  CHECK_THAT(box.run(task), Commits());
  CHECK(box.destination.rows() == "1|5.75");
}

TEST_CASE("a MySQL source that loses its key or its storage after pre-flight is a conflict",
          "[migration]") {
  Sandbox box(Route{EACH(engines(Family::mysql)), postgres()});
  box.create("id int PRIMARY KEY, name text");
  const std::string migration =
      GENERATE("ALTER TABLE items DROP PRIMARY KEY; INSERT INTO items VALUES (1, 'a'), (1, 'b')",
               "TRUNCATE items");
  Gate gate(box.destination);
  Call run = box.start(gated_before_read(upsert()));
  gate.wait_for(run);
  box.source.run(migration);
  gate.open();

  CHECK_THAT(run.finish(), Fails("transaction_conflict", {"source"}));
}

TEST_CASE("a linked MySQL table cannot be swapped while its sibling is read", "[migration][many]") {
  Sandbox box(Route{EACH(engines(Family::mysql)), postgres()});
  const std::string migration =
      GENERATE("RENAME TABLE items TO old_items, new_items TO items", "TRUNCATE items",
               "ALTER TABLE items FORCE, ALGORITHM=COPY");
  box.source.run(
      "CREATE TABLE owners (id int PRIMARY KEY); INSERT INTO owners VALUES (1); CREATE TABLE items "
      "(id int); INSERT INTO items VALUES (1); CREATE TABLE new_items (id int)");
  box.destination.run(
      "CREATE TABLE owners (id int PRIMARY KEY); CREATE TABLE items (id int REFERENCES owners)");
  Gate gate(box.source);
  Call run = box.launch(
      {"run",
       box.write("linked.yaml", "load_mode: full_refresh\nsource: {uri: '" + box.source.uri() +
                                    "'}\ndestination: {uri: '" + box.destination.uri() +
                                    "', table: '{table}'}\ntasks: [{source: {table: owners, where: "
                                    "'pass_gate() = id'}}, {source: {table: items}}]\n")});
  gate.wait_for(run);
  Session migrator(box.source.server(), box.source.name());
  migrator.run("INSERT INTO new_items VALUES (1); SET lock_wait_timeout = 1");
  CHECK_THROWS_WITH(migrator.run(migration), Catch::Contains("Lock wait timeout"));
  gate.open();

  CHECK_THAT(run.finish(), Exits(0));
  CHECK(box.destination.rows() == "1");
}

TEST_CASE("a MySQL transform does not fill its target by types that have changed",
          "[migration][transform]") {
  Sandbox box(EACH(engines(Family::mysql)));
  box.source.create("amount int");
  box.source.run("INSERT INTO items VALUES (5); CREATE TABLE totals (amount int)");
  Gate gate(box.source);
  Call run = box.start(gated_before_read(
      full_refresh().transform("SELECT amount FROM items", "totals").in_database()));
  gate.wait_for(run);
  box.source.run("ALTER TABLE items MODIFY amount decimal(6,2); UPDATE items SET amount = 5.75");
  gate.open();

  CHECK_THAT(run.finish(), Fails("transaction_conflict", {"amount"}));
}

TEST_CASE("tables of two MySQL servers are not taken for one", "[preflight][mysql_8]") {
  Database source(mysql());
  Database other(server_named("mysql_infile"));
  source.create("id int");
  source.insert("(1)");
  other.run("CREATE DATABASE " + source.name() + "; CREATE TABLE " + source.name() +
            ".items (id int)");
  // As in two containers of one image, none of these tells the servers apart.
  const auto alike = [](MysqlPacket& packet) {
    for (const char* name : {"'hostname'", "'port'", "'datadir'", "'server_id'"})
      packet.body = replace_all(packet.body, name, "''");
  };
  MysqlProxy from(source, alike);
  MysqlProxy to(other, alike);
  const Workspace workspace;
  const auto run_into = [&](const MysqlProxy& proxy) {
    const Task task = append()
                          .with("source.uri", from.uri())
                          .with("destination.uri", proxy.uri())
                          .with("destination.table", source.name() + ".items");
    return workspace.rowlift({"run", workspace.write("task.yaml", task.yaml())});
  };

  CHECK_THAT(run_into(to), Commits("read 1, inserted 1"));
  CHECK_THAT(run_into(from), Fails("same_table"));
  other.run("DROP DATABASE " + source.name());
}

TEST_CASE("an update does not cascade to a MySQL table that the user cannot see", "[upsert]") {
  Sandbox box(Route{postgres(), EACH(engines(Family::mysql))});
  box.create("id int PRIMARY KEY, code int UNIQUE, name text");
  box.destination.run(
      "CREATE TABLE child (code int, FOREIGN KEY (code) REFERENCES items (code) ON UPDATE CASCADE);"
      "INSERT INTO items VALUES (1, 1, 'a'); INSERT INTO child VALUES (1)");
  const User loader = box.destination.create_user();
  box.destination.grant("SELECT, INSERT, UPDATE", "items", loader);
  box.destination.grant("PROCESS", "*.*", loader);
  const Task task = upsert().with("destination.uri", box.destination.uri(loader));

  box.source.insert("(1, 1, 'b')");
  CHECK_THAT(box.run(task), Commits("read 1, updated 1"));
  box.source.replace("(1, 2, 'b')");
  CHECK_THAT(box.run(task), Fails("permission_denied", {"child"}));
  CHECK(box.destination.run("SELECT code FROM child") == "1");
}

}  // namespace
}  // namespace rowlift::test
