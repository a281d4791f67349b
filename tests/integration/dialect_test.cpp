// The cockroachdb and singlestore schemes, on the servers whose protocol and syntax they share.

#include "harness/gate.h"
#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

Task in_dialect(const Sandbox& box, const Task& task) {
  const auto renamed = [](const Database& database) {
    return database.pick("cockroachdb", "singlestore") +
           database.uri().substr(database.server().scheme.size());
  };
  return task.with("source.uri", renamed(box.source))
      .with_default("destination.uri", renamed(box.destination));
}

TEST_CASE("every mode runs in the dialects", "[dialect]") {
  Sandbox box(EACH(routes()));
  const auto [mode, counters, rows] = GENERATE(table<std::string, std::string, std::string>({
      {"full_refresh", "read 3, inserted 2, deleted 2, failed 1", "2|z; 3|c"},
      {"append", "read 3, inserted 2, failed 1", "1|a; 2|b; 2|z; 3|c"},
      {"upsert", "read 3, inserted 1, updated 1, failed 1", "1|a; 2|z; 3|c"},
      {"incremental", "read 2, inserted 1, failed 1", "1|a; 2|b; 3|c"},
      {"historical_upsert", "read 3, inserted 2, expired 1, failed 1", "1|a; 2|b; 2|z; 3|c"},
  }));
  CAPTURE(mode);
  const std::string others = ", price decimal(6,2), seen $datetime, photo $bytes";
  box.create("id int, name varchar(20)" + others,
             (mode == "upsert" ? id_column(mode) : "id int") + ", name varchar(3)" + others);
  const Task task = in_dialect(box, Task(mode).skipping());

  box.source.insert("(1, 'a', 1.25, '2024-01-01 00:00:00.5', 'ab'), (2, 'b', NULL, NULL, NULL)");
  CHECK_THAT(box.run(task), Commits("read 2, inserted 2"));
  CHECK(box.destination.count("price = 1.25 AND seen = '2024-01-01 00:00:00.5' AND photo = 'ab'") ==
        1);

  box.source.run(
      "DELETE FROM items; INSERT INTO items (id, name) VALUES (2, 'z'), (3, 'c'), (4, 'too long')");
  CHECK_THAT(box.run(task), Commits(counters));
  CHECK(box.destination.rows("id, name") == rows);
}

TEST_CASE("a transform refreshes its target in the dialects", "[dialect][transform]") {
  Sandbox box(EACH(engines()));
  box.source.create("id int");
  const bool inside = GENERATE(true, false);
  CAPTURE(inside);
  const Task across = full_refresh().transform("SELECT max(id) AS top FROM items", "summary");
  const Task task = in_dialect(box, inside ? across.in_database() : across);

  for (const std::string id : {"1", "2"}) {
    box.source.insert("(" + id + ")");
    CHECK_THAT(box.run(task), Commits());
    CHECK((inside ? box.source : box.destination).run("SELECT * FROM summary") == id);
  }
}

TEST_CASE("a second run is turned away in the dialects, which lack advisory locks",
          "[dialect][locks]") {
  Sandbox box(EACH(engines()));
  box.create("id int");
  box.source.insert("(1)");
  const Task task = in_dialect(box, append());
  Gate gate(box.destination, "NEW.id = 1");
  Call first = box.start(task);
  gate.wait_for(first);

  CHECK_THAT(box.run(task), Fails("locked"));
  gate.open();
  CHECK_THAT(first.finish(), Commits("read 1, inserted 1"));
}

}  // namespace
}  // namespace rowlift::test
