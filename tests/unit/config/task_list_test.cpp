#include "task_folder.h"

namespace rowlift {
namespace {

using Catch::Contains;
using Texts = std::vector<std::string>;

const std::string kSharedKeys =
    "load_mode: upsert\nprimary_key_columns: [id, part]\nincremental_column: "
    "seen\nlookback_seconds: 5\n"
    "column_map: {a: b, c: d}\nsource: {uri: 'postgres://db/shop', where: live}\n"
    "destination: {uri: 'mysql://dwh/sales', table: 'raw_{table}'}\n";

TEST_CASE_METHOD(TaskFolder, "listed tasks inherit: maps merge, lists replace and null unsets") {
  const std::string yaml = kSharedKeys + R"(tasks:
  - source: {table: sales.orders}
    primary_key_columns: [code]
    column_map: {c: null, e: f}
    zero_dates: null
  - source: {table: lines, where: null}
    incremental_column: null
  - source: {query: SELECT 1}
    destination: {table: one}
    load_mode: append
)";
  REQUIRE(problems(yaml) == "");
  const std::vector<TaskSpec> tasks = load(yaml).tasks;
  REQUIRE(tasks.size() == 3);
  CHECK(tasks[0].name == "orders");
  CHECK(tasks[0].destination.table.name == "raw_orders");
  CHECK(tasks[0].source.selection.where == "live");
  CHECK(tasks[0].primary_key_columns == Texts{"code"});
  CHECK(tasks[0].destination.column_map ==
        std::map<std::string, std::string>{{"a", "b"}, {"e", "f"}});
  CHECK(tasks[0].errors.zero_dates_to_null);
  CHECK(tasks[1].source.selection.where.empty());
  CHECK(tasks[1].watermark.lookback_seconds == 0);
  CHECK(tasks[2].name == "one");
  CHECK(tasks[2].primary_key_columns.empty());
  CHECK(!tasks[2].watermark.column);
  CHECK(load("name: eu\n" + yaml).tasks.at(1).name == "eu.lines");
}

TEST_CASE_METHOD(TaskFolder, "a list's faults are each reported once, at their place") {
  const auto fault = [&](const std::string& list) {
    return only_problem(kSharedKeys + "tasks: " + list);
  };
  const std::string a = "{source: {table: a}";
  const std::string b = "{source: {table: b}";
  CHECK_THAT(fault("[" + a + "}, " + b + "}]\nmin_row: 1"), Contains("9:1: unknown key 'min_row'"));
  CHECK_THAT(fault("[" + a + ", clear_with: delete}]"), Contains("clear_with is not used"));
  CHECK_THAT(fault("[" + a + "}, " + a + "}]"), Contains("8:31: an earlier task is called a"));
  CHECK_THAT(fault("[" + a + ", depends_on: orders}]"), Contains("'orders', which is no task"));
  CHECK_THAT(fault("[" + a + ", depends_on: b}, " + b + ", depends_on: a}]"),
             Contains("a -> b -> a"));
  CHECK_THAT(fault("[" + a + ", tasks: []}]"), Contains("cannot stand inside a task"));
  CHECK_THAT(fault("[orders]"), Contains("must be a map"));
  CHECK_THAT(fault("[]"), Contains("at least one task"));
  CHECK_THAT(fault("[{source: {table: 'a.*'}, destination: {table: x}}]"),
             Contains("put {table} in it"));
  CHECK_THAT(fault("[{source: {table: '*.a'}}]"), Contains("wildcard in its schema"));
  CHECK_THAT(fault("[{source: {query: SELECT 1}}]"), Contains("the source is a query"));
}

TEST_CASE_METHOD(TaskFolder, "the keys of larger jobs are refused where they cannot work") {
  const std::string upsert = "load_mode: upsert\nprimary_key_columns: id\n";
  CHECK_THAT(only_problem(task(upsert + "max_deleted_percent: 5")),
             Contains("without delete_missing"));
  CHECK_THAT(only_problem(task(upsert + "depends_on: a")), Contains("outside a tasks list"));
  CHECK_THAT(only_problem(task(upsert + "commit_every_rows: 5\nmin_rows: 6")),
             Contains("below min_rows"));
  CHECK_THAT(only_problem(task("load_mode: append\ncommit_every_rows: 5")), Contains("not used"));
  CHECK_THAT(only_problem(task(upsert, "query: SELECT :watermark")),
             Contains("no incremental_column"));
  CHECK_THAT(only_problem(task(upsert, "table: a\n  where: b > :watermark")),
             Contains("only a query"));
  CHECK_THAT(only_problem(task(upsert, "table: a\n  exclude: b")), Contains("without a wildcard"));
  CHECK_THAT(only_problem(task(upsert + "pre_sql: DELETE FROM a; COMMIT")),
             Contains("entry of a list"));
  for (const char* sql :
       {"commit", "/* quick */ TRUNCATE a", "CREATE INDEX i ON a (b)", "SET autocommit = 1"})
    CHECK_THAT(only_problem(task(upsert + "post_sql: " + sql)),
               Contains("could end the load's transaction"));
  CHECK(spec(task(upsert + "post_sql: [CREATE TEMPORARY TABLE a (b int), 'DO 1;', DO 1]"))
            .destination.post_sql.size() == 3);
  CHECK(spec(task(upsert + "delete_missing: true")).limits.max_deleted_percent == 50);
  CHECK(spec(task(upsert + "incremental_column: a",
                  "query: SELECT :watermark, ':watermark', a::watermark, :watermarks /* :watermark "
                  "*/ b"))
            .source.selection.watermark_places == std::vector<size_t>{7});
  CHECK(!spec(task(upsert, R"(table: '"a*"')")).source.has_wildcard);
}

TEST_CASE("a star in a pattern stands for any text") {
  for (const char* pattern : {"*", "order*", "*lines", "o*r*s", "order_lines*", "order_lines"})
    CHECK(matches_pattern(pattern, "order_lines"));
  for (const char* pattern : {"", "order", "*line", "order_l*_lines", "Order*"})
    CHECK(!matches_pattern(pattern, "order_lines"));
}

}  // namespace
}  // namespace rowlift
