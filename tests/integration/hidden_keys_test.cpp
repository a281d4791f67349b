// Foreign keys from MySQL tables that the destination's user has no rights on.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

TEST_CASE("a user who cannot look for foreign keys deletes nothing", "[reconcile][hidden_keys]") {
  Sandbox box(Route{postgres(), EACH(engines(Family::mysql))});
  box.create("id int PRIMARY KEY");
  box.source.insert("(1), (2)");
  box.destination.run(
      "CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES items (id) ON DELETE CASCADE);"
      "INSERT INTO items VALUES (1), (2), (3); INSERT INTO child VALUES (3)");
  const User loader = box.destination.create_user();
  box.destination.grant("SELECT, INSERT, UPDATE, DELETE", "items", loader);
  const Task task = GENERATE(full_refresh(), upsert().with("delete_missing", "true"))
                        .with("destination.uri", box.destination.uri(loader));

  const Outcome refused = box.run(task);
  REQUIRE_THAT(refused, Fails("permission_denied", {"foreign key"}));
  // MySQL shows InnoDB's own catalog to any user.
  if (box.destination.server().is_mariadb()) {
    box.destination.run(split(split(refused["error/hint"], "Run: ").at(1), ";").at(0));
    CHECK_THAT(box.run(task), Fails("permission_denied", {"child"}));
  }
  box.destination.grant("SELECT", "child", loader);
  CHECK_THAT(box.run(task), Fails("row_still_referenced", {"child"}));
  CHECK(box.destination.rows() == "1; 2; 3");
}

TEST_CASE("any right that shows a database's foreign keys lets a user refresh", "[hidden_keys]") {
  Sandbox box(Route{postgres(), EACH(engines(Family::mysql))});
  Database& destination = box.destination;
  box.create("id int PRIMARY KEY");
  box.source.insert("(1)");
  const auto refresh_with = [&](const std::function<void(const User&)>& grant) {
    const User loader = destination.create_user();
    destination.grant("INSERT, DELETE", "items", loader);
    grant(loader);
    return box.run(full_refresh().with("destination.uri", destination.uri(loader)));
  };
  const std::string database = destination.name() + ".*";
  CHECK_THAT(refresh_with([&](const User& user) { destination.grant("PROCESS", "*.*", user); }),
             Commits());
  for (const char* right : {"SELECT", "INSERT", "UPDATE", "REFERENCES"}) {
    CHECK_THAT(refresh_with([&](const User& user) { destination.grant(right, database, user); }),
               Commits());
  }
  const std::string role = unique_name("role");
  destination.run("CREATE ROLE " + role + "; GRANT SELECT ON " + database + " TO " + role);
  CHECK_THAT(refresh_with([&](const User& user) {
               destination.run("GRANT " + role + " TO " + user.name + "; SET DEFAULT ROLE " + role +
                               (destination.server().is_mariadb() ? " FOR " : " TO ") + user.name);
             }),
             Commits());
  destination.run("DROP ROLE " + role);

  // No foreign key can point at a table with no index.
  destination.create("id int");
  CHECK_THAT(refresh_with([](const User& /*user*/) {}), Commits());
}

TEST_CASE("a hidden foreign key is found whatever its tables are called", "[hidden_keys]") {
  Sandbox box(Route{postgres(), EACH(engines(Family::mysql))});
  box.source.create("id int PRIMARY KEY, code int");
  box.source.insert("(1, 2)");
  box.destination.run(R"(
    CREATE TABLE "café-menu" (id int PRIMARY KEY, code int UNIQUE);
    CREATE TABLE "my orders" (code int,
      FOREIGN KEY (code) REFERENCES "café-menu" (code) ON UPDATE CASCADE);
    INSERT INTO "café-menu" VALUES (1, 1); INSERT INTO "my orders" VALUES (1))");
  const User loader = box.destination.create_user();
  box.destination.grant("SELECT, INSERT, UPDATE, DELETE", "\"café-menu\"", loader);
  box.destination.grant("PROCESS", "*.*", loader);
  const auto run = [&](const Task& task) {
    return box.run(task.with("destination.table", "café-menu")
                       .with("destination.uri", box.destination.uri(loader)));
  };

  CHECK_THAT(run(upsert()), Fails("permission_denied", {"my orders"}));
  CHECK_THAT(run(full_refresh()), Fails("permission_denied", {"has a foreign key to"}));
  CHECK(box.destination.run(R"(SELECT * FROM "café-menu", "my orders")") == "1|1|1");
}

TEST_CASE("a transform does not swap out a table that a hidden key refers to", "[hidden_keys]") {
  Sandbox box(Route{postgres(), EACH(engines(Family::mysql))});
  box.source.create("id int");
  box.source.insert("(1)");
  const Task task = full_refresh().transform("SELECT id FROM items", "made");
  REQUIRE_THAT(box.run(task), Commits());
  Database other(box.destination.server());
  box.destination.run("ALTER TABLE made ADD UNIQUE (id)");
  other.create("id int, FOREIGN KEY (id) REFERENCES " + box.destination.name() + ".made (id)");
  const User loader = box.destination.create_user();
  box.destination.grant("ALL", box.destination.name() + ".*", loader);
  box.destination.grant("PROCESS", "*.*", loader);
  CHECK_THAT(box.run(task.with("destination.uri", box.destination.uri(loader))),
             Fails("permission_denied", {"has a foreign key to"}));
}

}  // namespace
}  // namespace rowlift::test
