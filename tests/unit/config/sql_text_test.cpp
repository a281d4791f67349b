#include "config/sql_text.h"

#include <catch2/catch.hpp>

namespace rowlift::config {
namespace {

TEST_CASE("a statement loses its semicolon and trailing comments, and nothing else") {
  CHECK(single_statement(" SELECT 1 ;; -- done\n/* it's; over */") == "SELECT 1");
  CHECK(single_statement("-- head\nSELECT 1 -- tail") == "-- head\nSELECT 1");
  CHECK(single_statement(R"(SELECT ';--', "a;", `b;`, 'it''s';)") ==
        R"(SELECT ';--', "a;", `b;`, 'it''s')");
  CHECK(single_statement(R"(SELECT E'\';';)") == R"(SELECT E'\';')");
}

TEST_CASE("what only one engine takes for code is kept, and cannot swallow what follows") {
  CHECK(single_statement("SELECT a #> b FROM t;") == "SELECT a #> b FROM t\n");
  CHECK(single_statement("SELECT 1 # it's fine") == "SELECT 1 # it's fine\n");
  CHECK(single_statement("SELECT 1; # done") == "SELECT 1");
  CHECK(single_statement("SELECT 5--1") == "SELECT 5--1\n");
  CHECK(single_statement("SELECT $q$a;b$q$;") == "SELECT $q$a;b$q$\n");
  CHECK(single_statement(R"(SELECT 'a\';b';)") == "SELECT 'a\\';b'\n");
  CHECK(single_statement(R"(SELECT 'C:\';)") == "SELECT 'C:\\'\n");
}

TEST_CASE("only one whole statement is accepted") {
  CHECK_THROWS_WITH(single_statement("SELECT 1; SELECT 2"), "holds more than one statement");
  CHECK_THROWS_WITH(single_statement("SELECT 'a"), Catch::Contains("never closed"));
  CHECK_THROWS_WITH(single_statement("-- soon\n;"), "holds no SQL");
}

TEST_CASE("a table's name splits at the dot that is not quoted") {
  CHECK(parse_table_name("sales.Order Items") == TableName{"sales", "Order Items"});
  CHECK(parse_table_name(R"("v1.0"."a""b")") == TableName{"v1.0", "a\"b"});
  CHECK(parse_table_name("`a.b`") == TableName{"", "a.b"});
  CHECK(parse_table_name("a\"b") == TableName{"", "a\"b"});
  CHECK_THROWS(parse_table_name(GENERATE("a.", ".a", "a..b", "a.b.c", "\"a", "\"a\"b", "\"\"")));
}

}  // namespace
}  // namespace rowlift::config
