// Values from one family into the other.

#include "harness/conversions.h"

namespace rowlift::test {
namespace {

constexpr const char* kAsHex = "hex(payload)";
constexpr const char* kCompactJson = "replace(payload, ' ', '')";

const Conversions kIntoMysql = {
    {"smallint", "tinyint", "-128; 127"},
    {"bigint", "bigint", "-9223372036854775808; 9223372036854775807"},
    {"numeric(20,0)", "bigint unsigned", "0; 18446744073709551615"},
    {"numeric", "decimal(50,21)", "0.000000000000000012345; -12345678901234567890.123456789",
     "0.000000000000000012345; -12345678901234567890.123456789000000000000"},
    {"real", "float", "1234567.875; 0.1; '3.4028235e38'",
     "1234567.875; 0.10000000149011612; 3.4028234663852886e38", "payload + 0e0"},
    {"double precision", "double", "0.30000000000000004; '5e-324'; '-1.7976931348623157e308'",
     "0.30000000000000004; 5e-324; -1.7976931348623157e308"},
    {"boolean", "boolean", "true; false", "1; 0"},
    {"boolean", "bit(1)", "true; false", "1; 0", "payload + 0"},
    {"bit(11)", "bit(11)", "B'10100000001'", "10100000001", "bin(payload)"},
    {"text", "text", R"(''; 'NULL'; '\N'; 'C:\new'; E'\t\n\r'; '''"'; 'é😀'; 'a ')",
     "; 4E554C4C; 5C4E; 433A5C6E6577; 090A0D; 2722; C3A9F09F9880; 6120", kAsHex},
    {"text", "varchar(2) CHARACTER SET latin1", "'é€'", "E980", kAsHex},
    {"char(5)", "char(2)", "'ab'", "ab"},
    {"text", "enum('b','a','1')", "'a'; '1'"},
    {"text", "set('a','b')", "'a,b'; ''"},
    {"bytea", "blob", R"('\x00ff5c0a09'; ''; '\x5c4e')", "00FF5C0A09; ; 5C4E", kAsHex},
    {"date", "date", "'1000-01-01'; '9999-12-31'"},
    {"time", "time(6)", "'23:59:59.999999'; '24:00:00'", "23:59:59.999999; 24:00:00.000000"},
    {"interval", "time", "'-01:30:00'; '100:00:00'"},
    {"timestamp", "datetime(6)", "'2024-03-10 02:30:00.123456'"},
    {"timestamptz", "timestamp", "'2024-11-03 05:30:00+00'; '2024-11-03 06:30:00+00'",
     "2024-11-03 05:30:00; 2024-11-03 06:30:00"},
    {"timestamptz", "datetime", "'1880-01-01 05:00:00+05'", "1880-01-01 00:00:00"},
    {"smallint", "year", "1901; 2155"},
    {"uuid", "char(36)", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"},
    {"jsonb", "json", R"('{"a": [1, "é😀", null]}'; 'null')"},
    {"int[]", "json", "'{1,NULL}'; '{}'; '{{1,2},{3,4}}'", "[1,null]; []; [[1,2],[3,4]]",
     kCompactJson},
    {"text[]", "json", R"('{"a,b","q\"",NULL}')", R"(["a,b","q\"",null])", kCompactJson},
    {"inet", "varchar(50)", "'192.0.2.1/24'"},
    {"point", "text", "'(0.1,-2)'"},
};

const Conversions kRoundedIntoMysql = {
    {"numeric", "decimal(4,2)", "1.255; -0.004", "1.26; 0.00"},
    {"double precision", "float", "0.1", "0.10000000149011612", "payload + 0e0"},
    {"bigint", "double", "9007199254740993", "9.007199254740992e15"},
    {"timestamp", "datetime", "'2024-12-31 23:59:59.6'", "2025-01-01 00:00:00"},
    {"timestamptz", "timestamp(3)", "'2024-01-01 00:00:00.1236+00'", "2024-01-01 00:00:00.124"},
};

const Conversions kRefusedByMysql = {
    {"integer", "tinyint", "999; -129"},
    {"integer", "int unsigned", "-1"},
    {"numeric", "int", "1.5"},
    {"text", "int", "'1abc'; 'abc'; ''"},
    {"numeric", "decimal(4,2)", "999; 99.995; 'NaN'; 'Infinity'"},
    {"double precision", "double", "'NaN'; 'Infinity'; '-Infinity'"},
    {"double precision", "float", "1e50; 1e-50"},
    {"text", "varchar(3)", "'abcdef'; 'ab   '"},
    {"text", "varchar(9) CHARACTER SET latin1", "'😀'; 'ж'"},
    {"text", "varchar(9) CHARACTER SET utf8mb3", "'😀'"},
    {"text", "varchar(9) CHARACTER SET koi8r", "'é'"},
    {"bytea", "text", R"('\xc328')"},
    {"bytea", "binary(4)", R"('\x0102'; '\x0102030405')"},
    {"text", "enum('a','b')", "'c'"},
    {"text", "json", "'{broken'"},
    {"text", "date", "'2024-02-30'"},
    {"date", "date", "'infinity'; '10000-01-01'; '0044-03-15 BC'"},
    {"timestamp", "datetime", "'9999-12-31 23:59:59.999999'; '-infinity'"},
    {"timestamptz", "timestamp", "'2040-01-01 00:00:00+00'; '1970-01-01 00:00:00+00'"},
    {"interval", "time", "'839:00:00'; '1 month'"},
};

const Conversions kIntoPostgres = {
    {"tinyint(1)", "smallint", "0; 1; 7; -128"},
    {"tinyint(1)", "boolean", "0; 1", "f; t"},
    {"smallint unsigned", "integer", "40000"},
    {"mediumint", "integer", "-5; -8388608"},
    {"int(5) unsigned zerofill", "bigint", "42; 4294967295", "42; 4294967295"},
    {"bigint unsigned", "numeric(20,0)", "18446744073709551615"},
    {"decimal(50,21)", "numeric", "0.000000000000000012345; -12345678901234567890.123456789"},
    {"float", "real", "1234567.875; 16777216; 0.1", "1234567.875; 16777216; 0.10000000149011612",
     "payload::float8"},
    {"double", "double precision", "0.30000000000000004e0; 5e-324", "0.30000000000000004; 5e-324"},
    {"bit(1)", "boolean", "0; 1", "f; t"},
    {"bit(11)", "bit(11)", "b'00100000001'", "00100000001"},
    {"bit(16)", "integer", "258", "258"},
    {"text", "text", R"(''; 'NULL'; '\N'; '\.'; x'090a0d'; 'é😀'; 'a ')",
     R"(""; "NULL"; "\\N"; "\\."; "\t\n\r"; "é😀"; "a ")", "to_json(payload)"},
    {"varchar(9) CHARACTER SET latin1", "text", "x'e9809f'; x'81'", "é€Ÿ; \u0081"},
    {"varchar(9) CHARACTER SET utf16", "text", "'é😀'"},
    {"varchar(9) COLLATE utf8mb4_bin", "varchar(9)", "'é'"},
    {"blob", "bytea", "x'00ff5c0a09'; ''", R"(\x00ff5c0a09; \x)"},
    {"binary(3)", "bytea", "x'01'", R"(\x010000)"},
    {"date", "date", "'1000-01-01'; '9999-12-31'"},
    {"time(6)", "interval", "'-01:30:00'; '100:00:00'; '-838:59:58.5'",
     "-01:30:00; 100:00:00; -838:59:58.5"},
    {"time(6)", "time", "'23:59:59.999999'"},
    {"datetime", "timestamp", "'2024-03-10 02:30:00'"},
    {"timestamp(6)", "timestamptz", "'2024-03-10 02:30:00.000001'",
     "2024-03-10 02:30:00.000001+00"},
    {"year", "smallint", "1901; 2155"},
    {"char(36)", "uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"},
    {"enum('z','a')", "text", "'z'; 'a'"},
    {"set('a','b c')", "text[]", "'a,b c'; ''", R"({a,"b c"}; {})"},
    {"json", "jsonb", R"('{"a": [1, "é😀", null]}'; 'null')"},
    {"json", "int[]", "'[1, null]'; '[]'", "{1,NULL}; {}"},
};

const Conversions kRoundedIntoPostgres = {
    {"decimal(9,4)", "numeric(4,2)", "1.255", "1.26"},
    {"double", "real", "0.1234567890123", "0.12345679"},
    {"datetime(6)", "timestamp(0)", "'2024-12-31 23:59:59.6'", "2025-01-01 00:00:00"},
};

const Conversions kRefusedByPostgres = {
    {"tinyint(1)", "boolean", "7; -128"},
    {"smallint unsigned", "smallint", "40000"},
    {"bigint unsigned", "bigint", "18446744073709551615"},
    {"varchar(9)", "numeric", "'12x'"},
    {"text", "text", "x'610062'"},
    {"blob", "text", "x'c328'"},
    {"varchar(9)", "varchar(3)", "'abcdef'; 'ab   '"},
    {"datetime", "timestamp", "'0000-00-00 00:00:00'; '2024-03-00 08:00:00'"},
    {"date", "date", "'0000-00-00'; '2024-00-10'"},
    {"time", "time", "'-01:30:00'; '100:00:00'"},
    {"json", "jsonb", R"('"\u0000"')"},
    {"json", "int[]", R"('{"a": 1}'; '["x"]'; '[[1], [2, 3]]')"},
    {"varchar(40)", "inet", "'no address'"},
};

TEST_CASE("values from PostgreSQL into MySQL", "[types]") {
  Sandbox box(EACH(routes(Family::postgres, Family::mysql)));
  check_all(box, {.exact = {kIntoMysql}, .rounded = kRoundedIntoMysql, .refused = kRefusedByMysql});
}

TEST_CASE("values from MySQL into PostgreSQL", "[types]") {
  Sandbox box(EACH(routes(Family::mysql, Family::postgres)));
  check_all(
      box,
      {.exact = {kIntoPostgres}, .rounded = kRoundedIntoPostgres, .refused = kRefusedByPostgres});
}

TEST_CASE("JSON numbers and repeated keys do not change in silence", "[types]") {
  Sandbox box(EACH(routes(Family::postgres, Family::mysql)));
  if (box.destination.server().is_mariadb()) {
    // MariaDB keeps the text.
    check_exact(box, {same("json", R"('{"a":1,"a":12345678901234567890123}')")});
  } else {
    check_rounded(box,
                  {{"jsonb", "json", "'[12345678901234567890123]'", "[1.2345678901234568e22]"}});
    check_refused(box, {same("json", R"('{"a":1,"a":2}')"),
                        {"jsonb", "json", "'[12345678901234567890123]'; '[0.1234567890123456789]'"},
                        {"numeric[]", "json", "'{12345678901234567890123}'"}});
    check_exact(box, {{"jsonb", "json", "'[18446744073709551615, 0.500000000000000000000]'",
                       "[18446744073709551615, 0.5]"}});
  }
}

TEST_CASE("enums and domains travel as their labels and base types", "[types]") {
  Sandbox box(EACH(routes(Family::postgres, Family::mysql)));
  box.source.run("CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN price AS numeric(6,2)");
  check_exact(box, {{"mood", "enum('glad','sad')", "'sad'; 'glad'"},
                    {"mood[]", "json", "'{sad}'", R"(["sad"])"},
                    {"price", "decimal(6,2)", "1234.50"}});
}

TEST_CASE("a PostgreSQL database in LATIN1 holds what it can, and refuses the rest", "[types]") {
  Sandbox box(EACH(routes_into(Family::postgres)));
  Database latin1(postgres(), "ENCODING LATIN1 LOCALE 'C' TEMPLATE template0");
  box.source.create("id int, name text");
  latin1.create("id int, name text");
  box.source.insert("(1, 'é'), (2, '€')");

  CHECK_THAT(box.run(append().skipping().with("destination.uri", latin1.uri())),
             Commits("read 2, inserted 1, failed 1"));
  CHECK(latin1.rows("id, name, octet_length(name)") == "1|é|1");
}

}  // namespace
}  // namespace rowlift::test
