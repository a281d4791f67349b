// Plain inserts, and the features of a table that get in their way.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

TEST_CASE("append inserts the same rows again, on the bulk path", "[append]") {
  Sandbox box(EACH(routes()));
  box.create("id int, name varchar(20)");
  box.source.insert("(1, 'a'), (2, NULL)");

  CHECK_THAT(box.run(append()), Commits("read 2, inserted 2"));
  const Outcome again = box.run(append());
  CHECK_THAT(again, Commits("read 2, inserted 2"));
  CHECK(box.destination.rows() == "1|a; 1|a; 2|NULL; 2|NULL");
  CHECK(again["write_path"] ==
        box.destination.pick("copy_binary", box.destination.server().allows_load_data()
                                                ? "load_data"
                                                : "multi_row_insert"));
}

TEST_CASE("many batches arrive whole", "[append]") {
  Sandbox box(EACH(routes()));
  box.create("id int PRIMARY KEY, name varchar(200)");
  box.source.generate(60000, "n, repeat('é', n % 200)");

  CHECK_THAT(box.run(append()), Commits("read 60000, inserted 60000"));
  CHECK(box.destination.count("name = repeat('é', id % 200)") == 60000);
}

TEST_CASE("a value larger than MariaDB's packet limit is loaded", "[append]") {
  Sandbox box({postgres(), mariadb()});
  box.create("id int, name $longtext");
  box.source.insert("(1, repeat('x', 17000000))");

  CHECK_THAT(box.run(append()), Commits("read 1, inserted 1"));
  CHECK(box.destination.rows("length(name)") == "17000000");
}

TEST_CASE("an id of 0 is not renumbered", "[append]") {
  Sandbox box(EACH(routes_into(Family::mysql)));
  box.create("id int, name varchar(20)", "id int AUTO_INCREMENT PRIMARY KEY, name varchar(20)");
  box.source.insert("(0, 'zero')");

  CHECK_THAT(box.run(append()), Commits("read 1, inserted 1"));
  CHECK_THAT(box.run(upsert()), Commits("read 1, unchanged 1"));
  CHECK(box.destination.rows() == "0|zero");
}

TEST_CASE("NULL does not turn into a default, a new id or the current time", "[append]") {
  Sandbox box(EACH(routes()));
  const std::string counter = box.destination.pick("serial", "int AUTO_INCREMENT UNIQUE");
  const auto [from, to] = GENERATE_COPY(table<std::string, std::string>(
      {{"int", "int NOT NULL DEFAULT 5"},
       {"int", counter},
       {"$datetime", "$instant NOT NULL DEFAULT CURRENT_TIMESTAMP(6)"}}));
  CAPTURE(to);
  box.create("id int, payload " + from, "id int PRIMARY KEY, payload " + to);
  box.source.insert("(4242, NULL)");

  CHECK_THAT(box.run(append()), Fails("row_error", {"4242", "payload"}));
  CHECK_THAT(box.run(upsert()), Fails("row_error", {"4242", "payload"}));
  CHECK(box.destination.count() == 0);
}

TEST_CASE("a sequence that loaded ids overtake is advanced", "[append][sequences]") {
  Sandbox box(EACH(routes_into(Family::postgres)));
  const std::string id = GENERATE("id serial", "id int GENERATED ALWAYS AS IDENTITY");
  const std::string mode = GENERATE("append", "upsert");
  box.create("id int, name text", id + " PRIMARY KEY, name text");
  box.source.insert("(1, 'a'), (40, 'b')");
  const std::string next_id = "INSERT INTO items (name) VALUES ('next') RETURNING id";

  CHECK_THAT(box.run(Task(mode)), Commits("read 2, inserted 2"));
  CHECK(box.destination.run(next_id) == "41");

  box.source.replace("(1, 'changed')");
  CHECK_THAT(box.run(upsert()), Commits("read 1, updated 1"));
  CHECK(box.destination.run(next_id) == "42");
}

TEST_CASE("a sequence that is not advanced stays where it was", "[append][sequences]") {
  Sandbox box(postgres());
  box.create("id int", "id serial");
  box.source.insert("(40)");

  SECTION("by choice") { CHECK_THAT(box.run(append().with("sync_sequences", "false")), Commits()); }
  SECTION("for want of a privilege, with a warning") {
    const User loader = box.destination.create_user();
    box.destination.grant("SELECT, INSERT", "items", loader);
    CHECK_THAT(box.run(append().with("destination.uri", box.destination.uri(loader))),
               Commits() && WarnsOnce("items_id_seq"));
  }
  CHECK(box.destination.run("SELECT nextval('items_id_seq')") == "1");
}

TEST_CASE("a generated column is computed by the destination", "[append]") {
  Sandbox box(EACH(routes()));
  box.create("id int PRIMARY KEY, amount int, twice int GENERATED ALWAYS AS (amount * 2) STORED");
  box.source.run("INSERT INTO items (id, amount) VALUES (1, 10)");

  CHECK_THAT(box.run(append()), Commits("read 1, inserted 1"));
  box.source.run("UPDATE items SET amount = 11");
  CHECK_THAT(box.run(upsert()), Commits("read 1, updated 1"));
  CHECK(box.destination.rows() == "1|11|22");
}

TEST_CASE("a row that a trigger drops is not counted as inserted", "[append]") {
  Sandbox box(postgres());
  box.create("id int PRIMARY KEY");
  box.source.insert("(1), (2)");
  box.destination.on_insert("NEW.id = 2", "RETURN NULL");

  const Outcome outcome = box.run(GENERATE(append(), upsert()));
  CHECK(outcome["rows_inserted"] == std::to_string(box.destination.count()));
}

TEST_CASE("a deferred foreign key fails as a row error, not at the commit", "[append]") {
  Sandbox box(postgres());
  box.destination.run("CREATE TABLE parents (id int PRIMARY KEY); INSERT INTO parents VALUES (1)");
  box.create("id int", "id int PRIMARY KEY REFERENCES parents DEFERRABLE INITIALLY DEFERRED");
  box.source.insert("(1), (4242)");

  CHECK_THAT(box.run(append()), Fails("row_error", {"4242"}));
  CHECK_THAT(box.run(append().skipping()), Commits("read 2, inserted 1, failed 1"));
}

TEST_CASE("a warning behind a thousand notes still counts", "[append]") {
  Sandbox box(EACH(routes_into(Family::mysql)));
  box.create("id int PRIMARY KEY, amount decimal(9,4)",
             "id int PRIMARY KEY, amount decimal(4,2), CHECK (id <> 4242)");
  box.source.generate(5000, "n, 1.255");

  CHECK_THAT(box.run(append().with("on_precision_loss", "round")), Fails("row_error", {"4242"}));
  CHECK(box.destination.count() == 0);
}

}  // namespace
}  // namespace rowlift::test
