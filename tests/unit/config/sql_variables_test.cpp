#include "core/text.h"
#include "task_folder.h"

namespace rowlift {
namespace {

using Catch::Contains;

struct SqlFolder : TaskFolder {
  std::string with_query(const std::string& scheme, const std::string& sql,
                         const std::string& value) {
    variables["V"] = value;
    write("q.sql", sql);
    return task("load_mode: append", "query_file: q.sql", scheme + "://db/shop");
  }
  std::string joined(const std::string& scheme, const std::string& sql, const std::string& value) {
    return std::string(trim(spec(with_query(scheme, sql, value)).source.selection.query));
  }
};

TEST_CASE_METHOD(SqlFolder, "a variable is escaped for the quotes that it stands in") {
  for (const char* scheme : {"postgres", "mysql"}) {
    CHECK(joined(scheme, "SELECT 'a''${V}', \"${V}\"", "o'b\"") ==
          "SELECT 'a''o''b\"', \"o'b\"\"\"");
    CHECK(joined(scheme, "SELECT ${V}, '${V}'", "'a'") == "SELECT 'a', '''a'''");
    CHECK(joined(scheme, "SELECT -- it's ${V}\n1", "a\nb") == "SELECT -- it's a b\n1");
    CHECK(joined(scheme, "SELECT /*${V}*/ 1", "*/2") == "SELECT /* *  / 2*/ 1");
    CHECK(joined(scheme, "SELECT '\\', '${V}'", "o'b") == "SELECT '\\', 'o''b'");
  }
  CHECK(joined("postgres", R"(SELECT '\${V}', E'\n${V}', "${V}")", R"(\')") ==
        R"(SELECT  E'\\\\''', E'\n\\''', "\'")");
  CHECK(joined("postgres", "SELECT $t$'${V}'$t$", "o'b") == "SELECT $t$'o'b'$t$");
  CHECK(joined("postgres", "DO $$ f('${V}') $$", "o'b") == "DO $$ f('o''b') $$");
  CHECK(joined("mysql", "SELECT 'a''${V}', `${V}`", "\\`") ==
        "SELECT  _utf8mb4 x'61275c60', `\\```");
  CHECK(joined("mysql", R"(SELECT 'it\'s ${V}')", "'") == R"(SELECT 'it\'s ''')");
}

TEST_CASE_METHOD(SqlFolder, "a variable that cannot be escaped is refused, and not quoted") {
  CHECK_THAT(only_problem(with_query("postgres", "SELECT $t$ ${V}$t$", "hunter2$t")),
             Contains("would end its dollar-quoted string") && !Contains("hunter2"));
  CHECK_THAT(only_problem(with_query("mysql", "SELECT \"${V}\"", "hunter2\\")),
             Contains("single quotes of its own") && !Contains("hunter2"));
  CHECK_THAT(only_problem(with_query("mysql", R"(SELECT '\${V}')", "'")),
             Contains("escapes the start of the variable V"));
}

TEST_CASE_METHOD(TaskFolder, "a task knows its SQL as the file has it") {
  variables = {{"SALT", "pep'per"}};
  const TaskSpec loaded = spec(R"(
load_mode: append
source:
  uri: postgres://db/shop
  table: t
  where: a = '${SALT}' AND b;
  expressions: {c: "'${SALT}'", d: "1"}
destination: {uri: 'mysql://db/x', table: t, where: "e = '${SALT}'"}
pre_sql: DO '${SALT}', 1
post_sql: ["DO '${SALT}', 2"]
)");
  CHECK(loaded.written_sql.size() == 5);
  CHECK(loaded.as_written(loaded.source.selection.where + "|" +
                          loaded.source.selection.expressions[0].sql + "|" +
                          loaded.destination.where + "|" + loaded.destination.pre_sql[0] + "|" +
                          loaded.destination.post_sql[0]) ==
        "a = '${SALT}' AND b|'${SALT}'|e = '${SALT}'|DO '${SALT}', 1|DO '${SALT}', 2");
}

}  // namespace
}  // namespace rowlift
