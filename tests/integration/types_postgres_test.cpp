// Values within PostgreSQL, where binary COPY between unequal types would store garbage.

#include "harness/conversions.h"

namespace rowlift::test {
namespace {

const Conversions kSameTypes = {
    same("smallint", "-32768; 0; 32767"),
    same("integer", "-2147483648; 2147483647"),
    same("bigint", "-9223372036854775808; 9223372036854775807"),
    same("numeric",
         "0.000000000000000012345; 12345678901234567890.123456789; 1.00; -1e-200; 1e200; 'NaN'; "
         "'Infinity'; '-Infinity'"),
    same("numeric(5,2)", "999.99; -0.01; 'NaN'"),
    same("real", "1234567.875; '1e-45'; '3.4028235e38'; '-0'; 'NaN'; '-Infinity'"),
    same("double precision",
         "0.30000000000000004; '5e-324'; '1.7976931348623157e308'; '-0'; 'NaN'; 'Infinity'"),
    same("money", "'-92233720368547758.08'; '1.25'"),
    same("boolean", "true; false"),
    same("bit(11)", "B'10100000001'"),
    same("varbit", "B''; B'0'; B'001011110'"),
    same("text", R"(''; 'NULL'; '\N'; '\.'; E'a\tb\r\nc'; 'é😀'; ' a ')", "to_json(payload)"),
    same("varchar(3)", "'ééé'; 'a '"),
    same("char(3)", "'a'; ''"),
    same("bytea", R"('\x00ff5c0a09'; '')"),
    same("date", "'4713-01-01 BC'; '0001-01-01'; '5874897-12-31'; 'infinity'; '-infinity'"),
    same("time", "'00:00:00.000001'; '24:00:00'"),
    same("timetz", "'12:00:00.5+05:30'; '01:00:00-11'"),
    same("timestamp",
         "'2024-03-10 02:30:00.123456'; '0044-03-15 12:00:00 BC'; '294276-12-31 23:59:59'; "
         "'infinity'"),
    same("timestamptz",
         "'2024-11-03 05:30:00+00'; '2024-11-03 06:30:00+00'; '1880-01-01 00:00:00+00'; "
         "'-infinity'"),
    same("interval", "'1 month'; '30 days'; '-1 day -2 hours'; '1 year -3 days 00:00:00.000001'"),
    same("uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"),
    same("json", R"('{"b": 1.10,  "a":1, "a":2}'; '"\u0000"'; 'null')"),
    same("jsonb", R"('{"a": [12345678901234567890123, 1.10, "é"]}'; 'null')"),
    same("xml", "'<a>b</a>'"),
    same("int[]", "'{}'; '{1,NULL}'; '{{1,2},{3,4}}'; '[0:1]={7,8}'"),
    same("text[]", R"('{"a,b","","NULL",NULL,"q\"\\"}')"),
    same("mood", "'glad'; 'sad'"),
    same("mood[]", "'{glad,sad}'"),
    same("positive", "1; 2147483647"),
    same("positive[]", "'{1,2}'"),
    same("pair", R"('(1,"a b")'; '(,)')", "payload::text"),
    same("inet", "'192.0.2.1/24'; '2001:db8::1'"),
    same("macaddr", "'08:00:2b:01:02:03'"),
    same("point", "'(0.1,-2)'"),
    same("box", "'(2,2),(0,0)'"),
    same("int4range", "'[1,5)'; 'empty'"),
    same("tstzrange", "'[2024-01-01 00:00:00+00,)'"),
    same("tsvector", "'fat:2 cat:3'"),
};

const Conversions kOtherTypes = {
    {"integer", "bigint", "-2147483648; 1"},
    {"bigint", "smallint", "-32768; 32767"},
    {"integer", "real", "1; 16777216", "1; 1.6777216e+07"},
    {"bigint", "double precision", "1; -5"},
    {"bigint", "numeric(19,0)", "-9223372036854775808"},
    {"numeric", "integer", "7.000; -3", "7; -3"},
    {"numeric(4,2)", "numeric(8,4)", "1.25", "1.2500"},
    {"real", "double precision", "1234567.875", "1234567.875"},
    {"double precision", "numeric", "0.1234567890123456789; 'NaN'", "0.12345678901234568; NaN"},
    {"integer", "text", "1094861636"},
    {"text", "integer", "'1234'; '-1'"},
    {"integer", "boolean", "0; 1", "f; t"},
    {"text", "uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"},
    {"uuid", "text", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"},
    {"jsonb", "text", "'{}'"},
    {"jsonb", "json", R"('{"a": 1}')"},
    {"json", "jsonb", R"('{"b":1,"a":2}')", R"({"a": 2, "b": 1})"},
    {"text", "varchar(3)", "'abc'; 'é😀é'"},
    {"date", "timestamp", "'2024-02-03'", "2024-02-03 00:00:00"},
    {"timestamp", "date", "'2024-02-03 00:00:00'", "2024-02-03"},
    {"timestamp", "timestamptz", "'2024-03-10 02:30:00'", "2024-03-10 02:30:00+00"},
    {"timestamptz", "timestamp", "'2024-03-10 02:30:00+05'", "2024-03-09 21:30:00"},
    {"time", "interval", "'12:30:00.5'"},
    {"varchar[]", "text[]", "'{a,NULL}'"},
    {"int[]", "bigint[]", "'{{1,2},{3,NULL}}'"},
    {"mood", "text", "'glad'"},
    {"text", "mood", "'sad'"},
    {"positive", "bigint", "5"},
    {"inet", "text", "'192.0.2.1/24'"},
    {"int[]", "jsonb", "'{1,NULL}'; '{{1},{2}}'", "[1, null]; [[1], [2]]"},
    {"jsonb", "text[]", R"('["a b", null]'; '[]')", R"({"a b",NULL}; {})"},
};

const Conversions kRounded = {
    {"numeric", "numeric(4,2)", "1.255; 0.004; -1.255", "1.26; 0.00; -1.26"},
    {"double precision", "real", "0.1234567890123", "0.12345679"},
    {"integer", "real", "16777217", "1.6777216e+07"},
    {"bigint", "double precision", "9007199254740993", "9.007199254740992e+15"},
    {"timestamp", "timestamp(0)", "'2024-12-31 23:59:59.6'", "2025-01-01 00:00:00"},
    {"timestamptz", "timestamptz(3)", "'2024-01-01 00:00:00.1236+00'",
     "2024-01-01 00:00:00.124+00"},
    {"time", "time(0)", "'10:00:00.6'", "10:00:01"},
};

const Conversions kRefused = {
    {"bigint", "integer", "2147483648; -2147483649"},
    {"numeric", "integer", "1.5; 'NaN'"},
    {"double precision", "bigint", "0.5; 'Infinity'; 1e19"},
    {"numeric", "numeric(5,2)", "1000; 999.995; 'Infinity'"},
    {"double precision", "real", "1e50; 1e-50"},
    {"integer", "boolean", "2"},
    {"text", "integer", "'abcd'; '12a'; ''"},
    {"text", "varchar(3)", "'abcdef'; 'ab   '"},
    {"varchar(9)", "varchar(3)", "'ab   '"},
    {"text", "char(3)", "'abcd'"},
    {"text", "name", "repeat('x', 70)"},
    {"text", "\"char\"", "'abc'"},
    {"varbit", "bit(2)", "B'101'"},
    {"text", "uuid", "'sixteen bytes ok'"},
    {"timestamp", "date", "'2024-02-03 10:00:00'"},
    {"text", "timestamp", "'now'; '2024-02-30 00:00:00'"},
    {"interval", "time", "'1 day 2 hours'; '25:00:00'"},
    {"json", "jsonb", R"('{"a":1,"a":2}'; '"\u0000"')"},
    {"text", "json", "'{broken'"},
    {"text", "mood", "'cross'"},
    {"integer", "positive", "-1"},
    {"bigint[]", "int[]", "'{1,2147483648}'"},
};

void create_own_types(Sandbox& box) {
  const std::string types =
      "CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN positive AS int CHECK (VALUE > 0);"
      "CREATE TYPE pair AS (n int, label text)";
  box.source.run(types);
  box.destination.run(types);
}

TEST_CASE("values from PostgreSQL into PostgreSQL", "[types]") {
  Sandbox box(postgres());
  create_own_types(box);
  check_all(box, {.exact = {kSameTypes, kOtherTypes}, .rounded = kRounded, .refused = kRefused});
}

TEST_CASE("PostgreSQL's session defaults change no value", "[types][settings]") {
  Sandbox box(postgres());
  create_own_types(box);
  // The test's own connections are open already, and keep their settings.
  for (const char* setting :
       {"DateStyle = 'SQL, DMY'", "TimeZone = 'Asia/Kolkata'", "IntervalStyle = sql_standard",
        "extra_float_digits = 0", "bytea_output = escape", "client_encoding = LATIN1"}) {
    box.source.run("ALTER DATABASE " + box.source.name() + " SET " + setting);
  }
  box.destination.run("ALTER DATABASE " + box.destination.name() +
                      " SET standard_conforming_strings = off");
  // These pairs pass through text, which is where the settings apply.
  check_exact(box, {{"date", "text", "'2024-02-03'"},
                    {"daterange", "text", "'[2024-02-03,2024-02-05)'"},
                    {"point", "text", "'(0.30000000000000004,1)'"},
                    {"interval[]", "interval(6)[]", "'{-1 day -2 hours}'"},
                    {"timestamptz[]", "timestamptz(6)[]", "'{2024-02-03 12:00:00+00}'"},
                    {"text", "varchar(9)", R"('é€\')"}});
}

}  // namespace
}  // namespace rowlift::test
