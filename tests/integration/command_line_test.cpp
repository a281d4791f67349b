// What the program does before it contacts anything.

#include "harness/local_port.h"
#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

// A folder whose tasks point at a port that notes any connection.
struct Offline : Workspace {
  Offline() { port.listen(); }

  Task addressed(const Task& task) const {
    return task.with_default("source.uri", port.uri("mysql"))
        .with_default("destination.uri", port.uri("postgres"));
  }
  std::string file(const Task& task, const std::string& name = "task.yaml") const {
    return write(name, addressed(task).yaml());
  }

  LocalPort port;
};

TEST_CASE_METHOD(Offline, "help and the version succeed, and bad usage exits 2", "[command_line]") {
  CHECK_THAT(rowlift({"--help"}), Exits(0, {"run", "validate", "plan", "state", "ddl"}));
  CHECK_THAT(rowlift({"--version"}), Exits(0, {"."}));
  for (const Strings& arguments : {Strings{},
                                   {"launch"},
                                   {"run"},
                                   {"run", "--bogus", file(append())},
                                   {"state", file(incremental())},
                                   {"state", "set", file(incremental())}}) {
    CAPTURE(arguments);
    CHECK_THAT(rowlift(arguments), Exits(2));
  }
  CHECK_FALSE(port.was_contacted());
}

TEST_CASE_METHOD(Offline, "validate accepts a good file without connecting", "[validate]") {
  const Task underscored = upsert()
                               .with("source.uri", "mysql://etl@shop_db:3306/shop")
                               .with("destination.uri", "postgres://etl@ware_house/dwh");

  CHECK_THAT(rowlift({"validate", file(history()), file(underscored, "other.yaml")}), Exits(0));
  CHECK_FALSE(port.was_contacted());
}

TEST_CASE_METHOD(Offline, "validate lists every problem with its place", "[validate]") {
  const std::string first =
      write("first.yaml",
            "lookback_secnds: 5\nmin_rows: many\nmin_rows: 2\n" + addressed(append()).yaml());
  const std::string second = file(append().with("lookback_seconds", "5"), "second.yaml");

  CHECK_THAT(rowlift({"validate", first, second}),
             Exits(2, {"first.yaml:1:1", "lookback_seconds",
                       "first.yaml:2:", "first.yaml:3:", "second.yaml:", "upsert"}));
}

TEST_CASE_METHOD(Offline, "an unset variable is a problem unless it is allowed", "[validate]") {
  const std::string task = file(append().with("source.password", "${ROWLIFT_TEST_UNSET}"));

  CHECK_THAT(rowlift({"validate", task}), Exits(2, {"ROWLIFT_TEST_UNSET"}));
  CHECK_THAT(rowlift({"validate", "--allow-unset", task}), Exits(0));
}

TEST_CASE_METHOD(Offline, "an invalid file gets a report, and nothing is contacted",
                 "[command_line]") {
  const Outcome outcome =
      rowlift({"run", file(upsert().without("primary_key_columns"), "orders.yaml")});
  CHECK_THAT(outcome, Fails("invalid_file", {"primary_key_columns"}));
  CHECK(outcome["task"] == "orders");

  CHECK_THAT(rowlift({"run", "absent.yaml"}), Fails("invalid_file", {"absent.yaml"}));
  CHECK_THAT(rowlift({"run", file(append().with("destination.uri", port.uri("oracle")))}),
             Fails("unsupported_engine", {"oracle", "postgres"}));
  CHECK_THAT(rowlift({"run", file(append(), "good.yaml"), "orders.yaml"}), Exits(2));
  for (const char* command : {"plan", "ddl"})
    CHECK_THAT(rowlift({command, "orders.yaml"}), Exits(2));
  CHECK_FALSE(port.was_contacted());
}

TEST_CASE_METHOD(Offline, "runaway files are refused", "[command_line]") {
  std::string aliases = "a0: &a0 [x, x]\n";
  for (int level = 1; level < 40; ++level) {
    const std::string name = "a" + std::to_string(level);
    const std::string below = "*a" + std::to_string(level - 1);
    aliases += name + ": &" + name + " [" + below + ", " + below + "]\n";
  }
  for (const std::string& text : {addressed(append()).yaml() + "#" + std::string(1 << 20, 'x'),
                                  "name: " + std::string(100000, '['), aliases, std::string()}) {
    CHECK_THAT(rowlift({"run", write("task.yaml", text)}), Fails("invalid_file"));
  }
}

TEST_CASE("files saved on Windows run the same", "[command_line]") {
  Sandbox box(EACH(engines()));
  box.create("id int, name varchar(9)");
  box.source.insert("(1, 'é'), (2, 'b')");
  const auto from_windows = [](const std::string& text) {
    return "\xEF\xBB\xBF" + replace_all(text, "\n", "\r\n");
  };
  box.set_variable("NAME", "é");

  // Relative paths start at the task file, not in the working directory.
  box.write("tasks/items.sql", from_windows("SELECT *\nFROM items\nWHERE name = '${NAME}';\n"));
  const std::string file = box.file(
      append().without("source.table").with("source.query_file", "items.sql"), "tasks/items.yaml");
  box.write(file, from_windows(box.read(file)));

  CHECK_THAT(box.rowlift({"run", file}), Commits("read 1, inserted 1"));
  CHECK(box.destination.rows() == "1|é");
}

}  // namespace
}  // namespace rowlift::test
