// A SQL_ASCII database, which stores any bytes as text.

#include "harness/pipeline.h"

namespace rowlift::test {
namespace {

TEST_CASE("a byte that is not UTF-8 in a SQL_ASCII source is a row error", "[encoding][skip]") {
  Sandbox box({postgres(), EACH(engines())});
  Database legacy(postgres(), "TEMPLATE template0 ENCODING SQL_ASCII LOCALE 'C'");
  legacy.create("id int PRIMARY KEY, name text, note json");
  legacy.insert(
      R"((1, 'café', '"é"'), (4242, E'caf\xE9', NULL), (3, 'ok', E'"\xE9"'), (4, '', NULL))");
  box.destination.create("id int PRIMARY KEY, name text, note json");
  const Task task = Task(GENERATE("append", "upsert")).with("source.uri", legacy.uri());

  CHECK_THAT(box.run(task), Fails("row_error", {"4242", "name", "UTF-8"}));
  const Outcome outcome = box.run(task.skipping());
  CHECK_THAT(outcome, Commits("read 4, inserted 2, failed 2"));
  CHECK(box.rejects(outcome).size() == 2);
  CHECK(box.destination.rows("id, name") == "1|café; 4|");

  const Task converted =
      task.with("source.columns", "[id, name]")
          .with("source.where", "id = 4242")
          .with(
              "source.expressions",
              R"x({name: "convert_from(convert(textsend(name), 'LATIN1', 'UTF8'), 'SQL_ASCII')"})x");
  CHECK_THAT(box.run(converted), Commits("read 1, inserted 1"));
  CHECK(box.destination.run("SELECT name FROM items WHERE id = 4242") == "café");
}

TEST_CASE("a pipeline from SQL_ASCII names the value that is not UTF-8", "[encoding][pipeline]") {
  PipelineBox box({postgres(), postgres()});
  Database legacy(postgres(), "TEMPLATE template0 ENCODING SQL_ASCII LOCALE 'C'");
  legacy.create("id int PRIMARY KEY, name text");
  legacy.insert("(1, 'café')");
  box.write("legacy.yaml", replace_all(box.read(box.file()), box.source.uri(), legacy.uri()));
  const auto catch_up = [&] { return box.rowlift({"run", "--until-caught-up", "legacy.yaml"}); };
  CHECK_THAT(catch_up(), Streams("snapshot 1"));
  CHECK(box.mirrored("name") == "café");

  legacy.insert(R"((2, E'caf\xE9'))");
  CHECK_THAT(catch_up(), Stops("row_error", {"name", "UTF-8"}));
  CHECK_THAT(box.rowlift({"state", "reset", "legacy.yaml"}), Exits(0));
}

}  // namespace
}  // namespace rowlift::test
