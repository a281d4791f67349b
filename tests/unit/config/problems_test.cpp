#include <catch2/catch.hpp>

#include "task_folder.h"

namespace rowlift {
namespace {

using Catch::Contains;
using Catch::StartsWith;

TEST_CASE_METHOD(TaskFolder, "all problems come at once, in file order, each with its fix") {
  const std::string yaml = task(R"(name: orders
load_mode: upsert
primary_key: id
batch_size: many
clear_with: delete
on_row_error: skpi
name: again)",
                                "table: t\n  passwrod: x");
  CHECK(problems(yaml) ==
        "3:1: unknown key 'primary_key' at the top level; did you mean 'primary_key_columns'?\n"
        "4:13: batch_size has the invalid value 'many'; use a whole number from 1 to 1000000000\n"
        "5:1: clear_with is not used with load_mode: upsert; remove it, or set load_mode to "
        "full_refresh\n"
        "6:15: on_row_error has the unknown value 'skpi'; did you mean 'skip'?\n"
        "7:1: name is already set on line 1; remove one of the two\n"
        "14:3: unknown key 'passwrod' under source; did you mean 'password'?");
  CHECK(load(yaml).name == "orders");
}

TEST_CASE_METHOD(TaskFolder, "a misspelt mode makes no other key look unused") {
  CHECK_THAT(only_problem(task("load_mode: UPSERT\nprimary_key_columns: id\ndelete_missing: true\n"
                               "max_deleted_percent: 40")),
             Catch::Contains("did you mean 'upsert'"));
}

TEST_CASE_METHOD(TaskFolder, "a non-breaking space in SQL is named, unless it is text") {
  write("pasted.sql", "SELECT id,\n  total AS\u00A0sum FROM orders");
  CHECK_THAT(only_problem(task("load_mode: append", "query_file: pasted.sql")),
             Catch::Contains("non-breaking space on line 2"));
  write("meant.sql", "SELECT 'a\u00A0b' AS \"c\u00A0d\", $$\u00A0$$ AS e -- \u00A0");
  CHECK(problems(task("load_mode: append", "query_file: meant.sql")).empty());
}

TEST_CASE_METHOD(TaskFolder, "one slip among the top-level keys is one problem") {
  const std::string append = "load_mode: append\n";
  const std::string history =
      "load_mode: historical_upsert\nnatural_key_columns: id\ntracked_columns: a\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"name: x", "1:1: load_mode is missing"},
      {"mode: append", "did you mean 'load_mode'?"},
      {"load_mode: UPSERT\nprimary_key_columns: id", "did you mean 'upsert'?"},
      {"load_mode: upsert", "primary_key_columns is missing, and load_mode: upsert needs it"},
      {"load_mode: upsert\nprimary_key_columns: []", "is an empty list"},
      {"load_mode: upsert\nprimary_key_columns: [id, id]",
       "2:27: primary_key_columns lists 'id' twice"},
      {"load_mode: upsert\nprimary_key_columns: [[id]]", "must hold plain column names"},
      {"load_mode: upsert\nprimary_key_columns: a\nlookback_seconds: 5",
       "without incremental_column"},
      {"load_mode: incremental", "incremental_column is missing"},
      {"load_mode: append\nlookback_seconds: 5", "set load_mode to upsert"},
      {"load_mode: full_refresh\nclear_with: truncate", "cannot be truncate on mysql"},
      {append + "primary_key_columns: id", "not used with load_mode: append"},
      {append + "max_failed_rows: 1", "not used with on_row_error: fail"},
      {append + "zero_dates:", "2:1: zero_dates has no value"},
      {append + "min_rows: -1", "use a whole number from 0 up"},
      {append + "min_rows: 99999999999999999999", "use a whole number"},
      {append + "min_rows: 1.5", "use a whole number"},
      {append + "sync_sequences: maybe", "use true or false"},
      {append + "timezone: UTC", "'timezone' belongs under source"},
      {append + "source.timezone: UTC", "'timezone' belongs under source"},
      {append + "column_map: [a]", "must be a map"},
      {append + "column_map: {a: x, b: x}", "maps two columns to 'x'"},
      {append + "column_map: {a: x, a: y}", "maps 'a' twice"},
      {append + "name: a/b", "cannot be part of a file name"},
      {append + "name: ${NAME}", "needs the variable NAME, which is unset or empty"},
      {append + "name: ${NAME", "never closed"},
      {append + "name: ${NAME-x}", "does not name a variable"},
      {append + "name: ${A:-${B}}", "a variable inside a default"},
      {append + "task_type: sql_transform", "reads a query, but source has a table"},
      {history + "is_current_column: x", "not used with history_columns_mode: auto"},
      {history + "current_expired_date: 9999-02-30", "write 9999-12-31"},
      {history + "current_expired_date: 31/12/9999", "write 9999-12-31"},
      {history + "expire_missing: true\nincremental_column: at", "cannot be used with incremental"},
      {history + "history_columns_mode: custom\nis_current_column: x\neffective_date_column: y",
       "expired_date_column is missing, and history_columns_mode: custom needs it"},
      {history + "history_columns_mode: custom\nis_current_column: a\neffective_date_column: y\n"
                 "expired_date_column: z",
       "tracked_columns names the same column as is_current_column"},
  };
  for (const auto& [keys, expected] : cases)
    CHECK_THAT(only_problem(task(keys)), Contains(expected));
}

TEST_CASE_METHOD(TaskFolder, "one slip under source is one problem") {
  write("latin1.sql", "SELECT\n'caf\xE9'");
  write("empty", "\n");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"timezone: UTC", "source does not say what to read"},
      {"tabel: t", "did you mean 'table'?"},
      {"table: t\n  query: SELECT 1", "source.query cannot be used with source.table"},
      {"table: t\n  timezone: Mars/Olympus", "unknown value 'Mars/Olympus'"},
      {"table: t\n  parallel: 65", "from 1 to 64"},
      {"table: t\n  where: WHERE a = 1", "write the condition alone"},
      {"table: t\n  password_file: empty", "names an empty file"},
      {"table: a.b.c", "is not table or schema.table"},
      {"table: caf\xE9", "is not valid UTF-8"},
      {"query: SELECT 1\n  where: a = 1", "not used without source.table"},
      {"query: SELECT 1\n  parallel: 2", "not used without source.table"},
      {"query_file: absent.sql", "No such file or directory"},
      {"query_file: latin1.sql", "not valid UTF-8 on line 2"},
  };
  for (const auto& [source, expected] : cases) {
    CHECK_THAT(only_problem(task("load_mode: append", source)), Contains(expected));
  }
}

TEST_CASE_METHOD(TaskFolder, "a file is checked against what its engines offer") {
  const TaskFile file = load(task("load_mode: append", "table: t", "postgress://db/x"));
  REQUIRE(file.problems.size() == 1);
  CHECK(file.problems[0].code == ErrorCode::unsupported_engine);
  CHECK(file.problems[0].hint == "did you mean 'postgres'?");
  CHECK_THAT(only_problem(task("load_mode: append", "table: t\n  parallel: 2", "mysql://db/x")),
             Contains("not available on mysql"));
  options.schemes[0].check_uri = [](const Endpoint&) { return "it names no database"; };
  CHECK_THAT(only_problem(task("load_mode: append")),
             StartsWith("6:8: source.uri is not valid: it names no database"));
}

TEST_CASE_METHOD(TaskFolder, "only a transform may leave out the destination's URI") {
  const std::string head = "load_mode: append\nsource: {uri: 'mysql://db/x', query: SELECT 1}\n";
  CHECK_THAT(only_problem(head + "destination: {table: t}"),
             StartsWith("3:1: destination.uri is missing"));
  CHECK_THAT(only_problem(head + "destination: t"), Contains("must be a map of keys"));
  CHECK_THAT(only_problem(head), Contains("destination is missing"));
}

}  // namespace
}  // namespace rowlift
