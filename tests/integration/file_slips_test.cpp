// Files that YAML or an empty variable would turn into something that their author did not mean.

#include "harness/task_list.h"

namespace rowlift::test {
namespace {

TEST_CASE("a slice or a destination that expands to nothing is refused", "[file_slips]") {
  Sandbox box(postgres());
  box.create("id int");
  box.destination.insert("(7)");
  CHECK_THAT(box.run(full_refresh().with("destination.where", "${SLICE:-}")),
             Fails("invalid_file", {"destination.where is empty"}));
  CHECK_THAT(box.run(full_refresh()
                         .transform("SELECT 1 AS id", "made")
                         .with("destination.uri", "${TARGET:-}")),
             Fails("invalid_file", {"destination.uri is empty"}));
  CHECK(box.destination.rows() == "7");
  CHECK(box.source.tables() == "items");
}

TEST_CASE("SQL of which YAML would drop a part is refused", "[file_slips]") {
  const Workspace folder;
  const auto validate = [&](const std::string& line) {
    return folder.rowlift(
        {"validate", folder.write("task.yaml",
                                  "load_mode: append\ndestination: {uri: 'mysql://a/b', table: "
                                  "é}\nsource:\n  uri: mysql://a/c\n  table: t\n  " +
                                      line)});
  };
  for (const char* line :
       {"where: ! deleted", "where: &a ! deleted", "where: !!live", "expressions: {a: ! b}"})
    CHECK_THAT(validate(line), Exits(2, {"starts with !", "single quotes"}));
  CHECK_THAT(validate("expressions:\n    city: data #>> '{city}'"), Exits(2, {"ends at #>"}));
  for (const char* line :
       {"where: '! deleted'", "where: |\n    ! deleted", "where: !!str a != 1 # b"})
    CHECK_THAT(validate(line), Exits(0));
}

TEST_CASE("<< merges a list of maps, of which the first wins", "[file_slips]") {
  Sandbox box(postgres());
  box.create("id int");
  box.source.insert("(1), (2), (3)");
  const std::string file = task_list_file(box, R"(load_mode: append
tasks:
  - {name: one, source: &one {table: items, where: id = 1}}
  - &two {name: two, source: &low {table: items, where: id < 3}, min_rows: 9}
  - {<<: [{name: both, min_rows: 0}, *two], source: {<<: [*low, *one]}})");
  CHECK_THAT(box.rowlift({"run", "--select", "both", file}), Commits("read 2, inserted 2"));
  CHECK_THAT(box.rowlift({"validate", box.write("bad.yaml", "<<: [a]")}),
             Exits(2, {"merges only maps"}));
}

TEST_CASE("a file whose tasks inherit too much is refused within little memory", "[file_slips]") {
  Workspace folder;
  const std::string large = "SELECT '" + std::string(100'000, 'x') + "'";
  folder.write("large.sql", large);
  folder.set_variable("LARGE", large);
  const auto validate = [&](const std::string& query) {
    std::string yaml =
        "load_mode: append\ndestination: {uri: 'mysql://a/b', table: t}\n"
        "source: {uri: 'mysql://a/c', " +
        query + "}\ntasks:\n";
    for (int task = 0; task < 4000; ++task) yaml += "  - name: t" + std::to_string(task) + "\n";
    return folder.rowlift({"validate", folder.write("many.yaml", yaml)});
  };
  const Outcome outcome = validate(GENERATE_COPY(
      "query: " + large, std::string("query: '${LARGE}'"), std::string("query_file: large.sql")));
  CHECK_THAT(outcome, Exits(2, {"16 MB", "inherits"}));
  CHECK(outcome.peak_memory_mb < 400);
}

}  // namespace
}  // namespace rowlift::test
