// Values within the MySQL family, whose servers cut, clamp and default with a warning or with none.

#include "harness/conversions.h"

namespace rowlift::test {
namespace {

constexpr const char* kHex = "hex(payload)";

const Conversions kMysqlSameTypes = {
    same("tinyint(1)", "0; 1; 7; -128"),
    same("tinyint unsigned", "0; 255"),
    same("mediumint", "-8388608; 8388607"),
    same("int(5) unsigned zerofill", "42; 4294967295"),
    same("bigint", "-9223372036854775808; 9223372036854775807"),
    same("bigint unsigned", "18446744073709551615"),
    same("decimal(65,30)",
         "0.000000000000000012345; -12345678901234567890123456789012345.123456789"),
    same("float", "1234567.875; 16777216; 0.1; 1.17549435e-38; -3.4028234e38", "payload + 0e0"),
    same("double", "0.30000000000000004e0; 5e-324; 1.7976931348623157e308"),
    same("bit(1)", "0; 1", "payload + 0"),
    same("bit(8)", "5; 92; 10", "payload + 0"),
    same("bit(64)", "18446744073709551615; 256", "payload + 0"),
    same("char(5)", "'ab'; ''; ' a'", kHex),
    same("varchar(20)",
         R"(''; 'NULL'; '\N'; 'C:\new'; 'a '; '"q"'; 'it''s'; x'610062'; x'090a0d1a'; 'é😀')", kHex),
    same("longtext", "repeat('é', 70000)", "sha2(payload, 256)"),
    same("varchar(9) CHARACTER SET latin1", "x'e9'; x'809f81'", kHex),
    same("varchar(9) CHARACTER SET utf16", "'é😀'", kHex),
    same("varchar(9) CHARACTER SET sjis", "'表示'", kHex),
    same("binary(4)", "x'00ff5c00'", kHex),
    same("varbinary(9)", "x'00ff5c0a09'; ''; x'5c4e'; x'c328'", kHex),
    same("longblob", "repeat(x'00ff27', 30000)", "sha2(payload, 256)"),
    same("date", "'1000-01-01'; '9999-12-31'; '0001-01-01'"),
    same("time(6)", "'-838:59:58.5'; '100:00:00'; '-00:00:00.000001'"),
    same("datetime(6)", "'2024-03-10 02:30:00.123456'; '9999-12-31 23:59:59.999999'"),
    same("timestamp(6)",
         "'2024-03-10 02:30:00'; '1970-01-01 00:00:01'; '2038-01-19 03:14:07.999999'"),
    same("year", "1901; 2155; 0"),
    same("enum('z','a','2','it''s')", "'z'; 'a'; '2'; 'it''s'"),
    same("set('a','b','c')", "''; 'a,c'"),
    same("json", R"('{"a": [1, "é\n", null]}'; 'null'; '"text"')"),
    same("geometry", "ST_GeomFromText('POINT(1 2)'); ST_GeomFromText('LINESTRING(0 0,1 1)')",
         "ST_AsText(payload)"),
};

const Conversions kMysqlOtherTypes = {
    {"bigint unsigned", "decimal(20,0)", "18446744073709551615"},
    {"int(5) unsigned zerofill", "varchar(9)", "42", "42"},
    {"float", "double", "1234567.875; 16777216", "1234567.875; 16777216"},
    {"int", "bit(8)", "5; 0", "5; 0", "payload + 0"},
    {"varchar(9) CHARACTER SET latin1", "varchar(9)", "x'e9'; x'80'; x'9f'", "é; €; Ÿ"},
    {"varchar(9)", "varchar(9) CHARACTER SET latin1", "'é€'", "E980", kHex},
    {"enum('z','a')", "enum('a','z')", "'z'; 'a'"},
    {"set('a','b')", "varchar(9)", "'a,b'"},
    {"timestamp", "datetime", "'2024-03-10 02:30:00'"},
    {"datetime", "timestamp", "'2024-03-10 02:30:00'"},
    {"year", "smallint", "2024"},
};

const Conversions kMysqlRounded = {
    {"decimal(9,4)", "decimal(4,2)", "1.255; 1.239", "1.26; 1.24"},
    {"double", "double(5,2)", "1.239", "1.24"},
    {"datetime(6)", "datetime", "'2024-12-31 23:59:59.6'", "2025-01-01 00:00:00"},
    {"time(6)", "time(1)", "'-10:00:00.66'", "-10:00:00.7"},
};

const Conversions kMysqlRefused = {
    {"smallint unsigned", "smallint", "40000"},
    {"bigint unsigned", "bigint", "18446744073709551615"},
    {"int", "bit(3)", "8; -1"},
    {"varbinary(9)", "varbinary(2)", "x'010203'"},
    {"varchar(9)", "varchar(3)", "'ab   '"},
    {"text", "tinytext", "repeat('é', 128)"},
    {"varchar(9)", "enum('a','b')", "'c'; '2'; 'A'; ''"},
    {"varchar(9)", "set('a','b')", "'a,c'"},
    {"int", "year", "24; 1900"},
    {"datetime", "timestamp", "'2040-01-01 00:00:00'; '1970-01-01 00:00:00'"},
    {"datetime", "date", "'2024-01-01 10:00:00'"},
};

TEST_CASE("values from MySQL into MySQL", "[types]") {
  Sandbox box(EACH(routes(Family::mysql, Family::mysql)));
  check_all(box, {.exact = {kMysqlSameTypes, kMysqlOtherTypes},
                  .rounded = kMysqlRounded,
                  .refused = kMysqlRefused});
}

TEST_CASE("a point keeps its longitude between MariaDB and MySQL, with a warning",
          "[types][mysql_8]") {
  Sandbox box(GENERATE(Route{mariadb(), mysql()}, Route{mysql(), mariadb()}));
  box.create("place point");
  // SRID 4326 at longitude 120, latitude 2, which MySQL prints as POINT(2 120).
  const std::string stored = "E610000001010000000000000000005E400000000000000040";
  box.source.insert("(x'" + stored + "')");
  CHECK_THAT(box.run(append()), Commits("read 1, inserted 1") && WarnsOnce("place"));
  CHECK(box.destination.rows(box.destination.server().is_mariadb()
                                 ? "ST_X(place)"
                                 : "ST_Longitude(place)") == "120");
}

TEST_CASE("the database's character set does not re-encode text", "[types]") {
  Sandbox box(EACH(routes(Family::mysql, Family::mysql)), "CHARACTER SET latin1");
  check_exact(box, {same("varchar(9) CHARACTER SET utf8mb4", "'é😀'", kHex),
                    same("varchar(9)", "'é€'", kHex)});
}

TEST_CASE("zero dates are kept where the server allows them, and else refused", "[types]") {
  Sandbox box(EACH(routes(Family::mysql, Family::mysql)));
  const Conversions zero_dates = {same("datetime", "'0000-00-00 00:00:00'; '2024-03-00 08:00:00'"),
                                  same("date", "'0000-00-00'; '2024-00-10'")};
  if (box.destination.server().is_mariadb()) {
    check_exact(box, zero_dates);
    check_stable(box, zero_dates);
  } else {
    check_refused(box, zero_dates);
  }
}

TEST_CASE("zero_dates: null stores NULL for them", "[types]") {
  Sandbox box(EACH(routes(Family::mysql, Family::postgres)));
  box.create("id int, seen datetime, born date", "id int, seen timestamp, born date");
  box.source.insert(
      "(1, '0000-00-00 00:00:00', '0000-00-00'), (2, '2024-03-00 08:00:00', '2024-00-10'),"
      "(3, '2024-03-01 08:00:00', '2024-01-10')");

  CHECK_THAT(box.run(append().with("zero_dates", "null")), Commits("read 3, inserted 3"));
  CHECK(box.destination.rows() == "1|NULL|NULL; 2|NULL|NULL; 3|2024-03-01 08:00:00|2024-01-10");
}

TEST_CASE("MariaDB's own types arrive in PostgreSQL's", "[types]") {
  Sandbox box({mariadb(), postgres()});
  check_exact(box, {{"uuid", "uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"},
                    {"inet6", "inet", "'2001:db8::1'"}});
}

}  // namespace
}  // namespace rowlift::test
