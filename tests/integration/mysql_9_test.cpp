// MySQL 9, which has vectors and no MD5().

#include "harness/newest_servers.h"
#include "harness/pipeline.h"

namespace rowlift::test {
namespace {

TEST_CASE("record_hash keeps its values without MD5()", "[history][mysql_9]") {
  Sandbox box(Route{postgres(), mysql_9()});
  box.create("id int, name $longtext");
  // Every length around the ends of the first blocks, and one of many blocks.
  box.source.generate(140, "n, repeat('x', n - 1)");
  box.source.insert("(141, repeat('é😀', 20000)), (142, NULL)");
  box.destination.insert("(143, 'adopted')");

  CHECK_THAT(box.run(history()), Commits("read 142, inserted 142"));
  box.source.insert("(143, 'adopted')");
  CHECK(box.destination.rows("id, record_hash") ==
        box.source.run("SELECT id, md5(coalesce(length(name) || ':' || name, 'N')) FROM items "
                       "ORDER BY id"));
}

TEST_CASE("shards keep their rows without MD5()", "[shards][mysql_9]") {
  Strings shards;
  for (const Server& source : {postgres(), mysql_9()}) {
    Sandbox box(Route{source, postgres()});
    box.create("id int PRIMARY KEY");
    box.source.generate(100, "n");
    for (const Task& task : {upsert(), upsert().query("SELECT DISTINCT id FROM items")}) {
      box.destination.run("DELETE FROM items");
      CHECK_THAT(box.rowlift({"run", box.file(task), "--shard", "1/3"}), Commits());
      shards.push_back(box.destination.rows());
      CHECK(shards.back() == shards.front());
    }
  }
  CHECK(split(shards.front(), "; ").size() > 20);
}

const char* const kVectorRows = "(1, string_to_vector('[1, 2]')), (2, NULL)";

TEST_CASE("a vector travels as its bytes", "[types][mysql_9]") {
  Sandbox box(Route{mysql_9(), GENERATE(mysql_9(), postgres())});
  box.source.create("id int PRIMARY KEY, name vector(2)");
  box.source.insert(kVectorRows);
  const std::string hex = box.destination.pick("upper(encode(name, 'hex'))", "hex(name)");

  for (const Task& task : {upsert(), upsert().query("SELECT * FROM items"), history()}) {
    box.destination.create(
        id_column(contains(task.yaml(), "historical") ? "historical_upsert" : "upsert") +
        ", name " + box.destination.pick("bytea", "vector(2)"));
    for (const char* counters : {"read 2, inserted 2", "read 2, unchanged 2"})
      CHECK_THAT(box.run(task), Commits(counters));
    CHECK(box.destination.run("SELECT id, " + hex + " FROM items ORDER BY id") ==
          "1|0000803F00000040; 2|NULL");
    CHECK_THAT(box.verify(task), Exits(0));
  }
  CHECK_THAT(box.run(full_refresh().transform("SELECT * FROM items", "copied").in_database()),
             Commits());
  CHECK(box.source.run("SELECT vector_to_string(name) FROM copied WHERE id = 1") ==
        "[1.00000e+00,2.00000e+00]");
}

TEST_CASE("a pipeline follows vectors", "[pipeline][binlog][mysql_9]") {
  PipelineBox box({mysql_9(), postgres()});
  box.create("id int PRIMARY KEY, name vector(2)");
  box.source.insert(kVectorRows);
  CHECK_THAT(box.catch_up(), Streams("snapshot 2"));
  box.source.insert("(3, string_to_vector('[2]'))");
  CHECK_THAT(box.catch_up(), Streams("inserted 1"));
  CHECK(box.mirrored("id, name") == R"(1|\x0000803f00000040; 2|NULL; 3|\x00000040)");
}

}  // namespace
}  // namespace rowlift::test
