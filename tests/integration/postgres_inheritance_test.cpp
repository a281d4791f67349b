// A read of a PostgreSQL parent takes in the rows of the tables that inherit from it.

#include "harness/sandbox.h"

namespace rowlift::test {
namespace {

struct InheritingSource : Sandbox {
  InheritingSource() : Sandbox(postgres()) {
    source.run(
        "CREATE TABLE city (id int); CREATE TABLE capital (state text) INHERITS (city);"
        "CREATE TABLE former () INHERITS (capital); INSERT INTO city VALUES (1);"
        "INSERT INTO capital VALUES (2, 'b'); INSERT INTO former VALUES (3, 'c')");
    destination.run(
        "CREATE TABLE city (id int); CREATE TABLE capital (id int, state text);"
        "CREATE TABLE former (id int, state text)");
  }

  std::string copied() {
    Strings tables;
    for (const std::string table : {"city", "capital", "former"})
      tables.push_back(destination.run("SELECT * FROM " + table + " ORDER BY 1"));
    return join(tables, " / ");
  }
};

TEST_CASE_METHOD(InheritingSource, "a wildcard loads an inheriting table's rows once",
                 "[many][inheritance]") {
  const auto [tables, rows] = GENERATE(table<std::string, std::string>({
      {"table: '*'", "1 / 2|b / 3|c"},
      {"table: 'c*'", "1 / 2|b; 3|c / "},
      {"table: '*', exclude: [capital]", "1; 2 /  / 3|c"},
      {"table: '*', where: id = 2 OR id = 3", " / 2|b / 3|c"},
      {"table: '*'}\ntasks: [{source: {table: city}}]  #", "1 / 2|b / 3|c"},
      {"table: city", "1; 2; 3 /  / "},
  }));
  CAPTURE(tables);
  write("all.yaml", "load_mode: full_refresh\nsource: {uri: '" + source.uri() + "', " + tables +
                        "}\ndestination: {uri: '" + destination.uri() + "', table: '{table}'}\n");

  CHECK_THAT(rowlift({"run", "all.yaml"}), Exits(0));
  CHECK(copied() == rows);
  CHECK_THAT(rowlift({"verify", "all.yaml"}), Exits(0));
}

TEST_CASE_METHOD(InheritingSource, "what init proposes loads an inheriting table's rows once",
                 "[init][inheritance]") {
  set_variable("FROM", source.uri());
  set_variable("TO", destination.uri());
  const std::string tables = GENERATE("", "--table city --table capital --table former");

  CHECK_THAT(shell("rowlift init --source '${FROM}' --destination '${TO}' " + tables +
                   " >all.yaml; rowlift run all.yaml"),
             Exits(0));
  CHECK(copied() == "1 / 2|b / 3|c");
}

}  // namespace
}  // namespace rowlift::test
