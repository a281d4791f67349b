// Awkward names, huge values and wide tables.

#include "harness/global_setting.h"
#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

// Each would end a name or a string, or start a comment, an escape or a placeholder.
const std::string kAwkward = "'\"`\\; --%s?$1/*\n";

TEST_CASE("names and values stay text, on every sql_mode", "[names]") {
  Sandbox box(EACH(routes()));
  const std::string sql_mode = GENERATE("TRADITIONAL", "ANSI,NO_BACKSLASH_ESCAPES");
  CAPTURE(sql_mode);
  // MySQL's names cannot hold emoji.
  const std::string name = "n" + replace_all(kAwkward, "\"", "\"\"") + "é";
  const std::string quoted = '"' + name + '"';
  const std::string in_yaml = "n" + kAwkward + "é";
  const std::string value = "'" + replace_all(kAwkward, "'", "''") + "🙂'";
  const std::string columns = "(id int NOT NULL, " + quoted + " varchar(40) NOT NULL";
  // The MySQL client would take the backslash in a name for a command of its own.
  const auto run_sql = [](Database& database, const std::string& sql) {
    if (database.is_postgres()) return database.run(sql);
    std::string hex;
    for (const unsigned char byte : sql)
      hex += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    return database.run("SET @q = _utf8mb4 x'" + hex + "'; PREPARE q FROM @q; EXECUTE q");
  };
  run_sql(box.source, "CREATE TABLE " + quoted + columns + ")");
  run_sql(box.source, "INSERT INTO " + quoted + " VALUES (1, " + value + ")");
  for (Database* side : {&box.source, &box.destination}) {
    if (side->is_postgres()) {
      side->run("ALTER DATABASE " + side->name() + " SET standard_conforming_strings = off");
    }
  }
  const GlobalSetting of_source(box.source, "sql_mode", "'" + sql_mode + "'");
  const GlobalSetting of_destination(box.destination, "sql_mode", "'" + sql_mode + "'");

  const std::string table = '"' + replace_all(in_yaml, "\"", "\"\"") + '"';
  for (const std::string& mode : modes()) {
    CAPTURE(mode);
    run_sql(box.destination, "DROP TABLE IF EXISTS " + quoted);
    run_sql(box.destination, "CREATE TABLE " + quoted + columns +
                                 (mode == "upsert" ? ", PRIMARY KEY (" + quoted + "))" : ")"));
    Task task = Task(mode).with("source.table", table).with("destination.table", table);
    const std::string list = "[" + json_quote(in_yaml) + "]";
    if (mode == "upsert") task = task.with("primary_key_columns", list);
    if (mode == "incremental") task = task.with("incremental_column", in_yaml);
    if (mode == "historical_upsert") task = task.with("tracked_columns", list);
    CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));
    if (mode != "append") CHECK_THAT(box.run(task), Commits());
    CHECK(run_sql(box.destination, "SELECT count(*), sum(length(" + quoted + ")) - length(" +
                                       value + ") FROM " + quoted + " WHERE " + quoted + " = " +
                                       value) == "1|0");
  }
}

TEST_CASE("a value of 200 MB loads", "[limits]") {
  Sandbox box(EACH(runs_long_form() ? routes() : std::vector<Route>{{mariadb(), postgres()}}));
  const GlobalSetting of_source(box.source, "max_allowed_packet", "1073741824");
  const GlobalSetting of_destination(box.destination, "max_allowed_packet", "1073741824");
  box.destination.reconnect();
  box.destination.create("body $longtext");
  const std::string value = "repeat(repeat('0123456789', 1000), 20000)";
  const Outcome outcome = box.run(append().query("SELECT " + value + " AS body"));
  CHECK_THAT(outcome, Commits("read 1, inserted 1"));
  CHECK(outcome.peak_memory_mb < 100 + 4 * 200);
  CHECK(box.destination.count("body = " + value) == 1);
}

TEST_CASE("a value beyond MySQL's packet limit is refused by name", "[limits]") {
  Sandbox box({postgres(), mysql()});
  const GlobalSetting packet(box.destination, "max_allowed_packet", "1048576");
  box.destination.create("body $longtext");
  box.destination.on_insert("false", "SET @unused = 1");  // Keeps LOAD DATA out of it.
  CHECK_THAT(box.run(append().query("SELECT repeat('x', 3000000) AS body")),
             Fails("row_error", {"max_allowed_packet"}));
}

TEST_CASE("a table of 1,000 columns loads in every mode", "[limits]") {
  Sandbox box(EACH(engines()));
  std::string others;
  Strings names;
  while (names.size() < 999)
    others += ", " + names.emplace_back("c" + std::to_string(names.size())) + " int";
  box.source.create("id int" + others);
  box.source.run("INSERT INTO items (id, c998) VALUES (1, 7)");
  for (const std::string& mode : modes()) {
    CAPTURE(mode);
    box.destination.create(id_column(mode) + others);
    const Task task = mode == "historical_upsert"
                          ? history().with("tracked_columns", "[" + join(names, ", ") + "]")
                          : Task(mode);
    CHECK_THAT(box.run(task), Commits("read 1, inserted 1"));
    CHECK(box.destination.rows("id, c998") == "1|7");
  }
}

}  // namespace
}  // namespace rowlift::test
