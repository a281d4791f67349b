// The binlog stores values as the server does, and a snapshot gets them as a client does.

#include <bit>
#include <cmath>
#include <cstdio>
#include <random>

#include "harness/pipeline.h"

namespace rowlift::test {
namespace {

struct Sample {
  std::string type;
  std::string values;  // SQL, with "; " between them.
};
using Samples = std::vector<Sample>;

std::string numbered(const std::string& prefix, size_t count, const std::string& suffix = "") {
  Strings items;
  for (size_t at = 0; at < count; ++at) items.push_back(prefix + std::to_string(at) + suffix);
  return join(items, ", ");
}

// Each column runs through its values, and then takes its default, NULL.
std::string rows_of(const Samples& samples, int first_id) {
  std::vector<Strings> columns;
  size_t longest = 0;
  for (const Sample& sample : samples)
    longest = std::max(longest, columns.emplace_back(split(sample.values, "; ")).size());
  Strings rows;
  for (size_t row = 0; row <= longest; ++row) {
    Strings cells = {std::to_string(first_id + row)};
    for (const Strings& values : columns)
      cells.push_back(row < values.size() ? values[row] : "DEFAULT");
    rows.push_back("(" + join(cells, ", ") + ")");
  }
  return join(rows, ", ");
}

// Takes the same rows through the snapshot, an insert and a delete, into columns that keep any
// text.
void check_same_from_log(const Server& server, const Samples& samples) {
  PipelineBox box({server, mariadb()});
  box.tables = change_log();
  std::string columns = "id int PRIMARY KEY";
  for (size_t at = 0; at < samples.size(); ++at)
    columns += ", c" + std::to_string(at) + " " + samples[at].type;
  box.source.run("SET sql_mode = 'ALLOW_INVALID_DATES'");
  box.create(columns);
  box.in_sink("CREATE TABLE log (id int, op text, phase text, pos text, " +
              numbered("c", samples.size(), " longtext") + ")");
  box.source.insert(rows_of(samples, 0));
  const long count = box.source.count();
  REQUIRE_THAT(box.catch_up(), Streams());
  box.source.insert(rows_of(samples, 10'000));
  box.source.run("DELETE FROM items WHERE id < 10000");
  const std::string counted = std::to_string(count);
  REQUIRE_THAT(box.catch_up(), Streams("inserted " + counted + ", deleted " + counted));

  for (size_t at = 0; at < samples.size(); ++at) {
    INFO(samples[at].type);
    const std::string column = "c" + std::to_string(at);
    const auto read = [&](const std::string& which) {
      return box.in_sink("SELECT if(length(" + column + ") > 999, sha2(" + column +
                         ", 256), quote(" + column + ")) FROM log WHERE " + which + " ORDER BY id");
    };
    const std::string snapshot = read("phase = 'snapshot'");
    CHECK_FALSE(snapshot.starts_with("NULL"));
    CHECK(read("id >= 10000") == snapshot);
    CHECK(read("op = 'delete'") == snapshot);
  }
}

TEST_CASE("Numbers read the same from the binlog as from a snapshot", "[pipeline][binlog]") {
  check_same_from_log(
      EACH(engines(Family::mysql)),
      {{"tinyint(1)", "-128; 127"},
       {"tinyint unsigned", "255"},
       {"smallint", "-32768"},
       {"smallint unsigned", "65535"},
       {"mediumint", "-5; 8388607"},
       {"mediumint unsigned", "16777215"},
       {"int", "-2147483648"},
       {"int(5) unsigned zerofill", "42; 4294967295"},
       {"bigint", "-9223372036854775808; 9223372036854775807"},
       {"bigint unsigned", "18446744073709551615; 0"},
       {"decimal(65,30)",
        "0; 0.000000000000000012345; -12345678901234567890123456789012345.123456789"},
       {"decimal(10,3) zerofill", "1.5; 0"},
       {"decimal(4,4)", "-0.001; 0"},
       {"decimal(18,0)", "-1000000000; 0; 5"},
       {"decimal(9,2)", "-0.001; -0.01"},
       {"float", "0.1; -3.4028234e38; 1234567.875"},
       {"float(7,2)", "1.239"},
       {"double", "5e-324; 0.30000000000000004e0; -0e0"},
       {"bit(1)", "0; 1"},
       {"bit(11)", "1027"},
       {"bit(64)", "18446744073709551615; 256"},
       {"int AS (c0 + 1) VIRTUAL", "DEFAULT"},
       {"int AS (c0 + 2) STORED", "DEFAULT"}});
}

TEST_CASE("Times read the same from the binlog as from a snapshot", "[pipeline][binlog]") {
  Samples samples = {
      {"date",
       "'1000-01-01'; '9999-12-31'; '0000-00-00'; '2024-03-00'; '0000-01-01'; '2023-02-31'"},
      {"year", "0; 1901; 2155"}};
  for (const std::string scale : {"(0)", "(1)", "(2)", "(3)", "(4)", "(5)", "(6)"}) {
    samples.push_back({"time" + scale,
                       "'-838:59:58.5'; '838:59:59'; '-00:00:00.000001'; '-00:00:01.123456'; "
                       "'-00:00:00.1'; '12:34:56.987654'"});
    samples.push_back({"datetime" + scale,
                       "'2024-03-10 02:30:00.123456'; '0000-00-00'; '2024-03-00 08:00:00.5'; "
                       "'9999-12-31 23:59:59'"});
    samples.push_back({"timestamp" + scale + " NULL",
                       "'2024-03-10 02:30:00.123456'; '0000-00-00'; '1970-01-01 00:00:01'; "
                       "'2038-01-19 03:14:07'"});
  }
  check_same_from_log(EACH(engines(Family::mysql)), samples);
}

TEST_CASE("Strings read the same from the binlog as from a snapshot", "[pipeline][binlog]") {
  check_same_from_log(
      EACH(engines(Family::mysql)),
      {{"char(5)", "'ab '; ''; ' a'"},
       {"char(255)", "repeat('😀', 255); 'a'"},
       {"varchar(20)", "'a '; x'610062'; 'NULL'"},
       {"varchar(300)", "repeat('é', 300)"},
       {"tinytext", "'x'"},
       {"mediumtext", "'x'"},
       {"longtext", "repeat('é', 70000)"},
       {"binary(4)", "x'0041'; ''"},
       {"varbinary(9)", "x'0000'"},
       {"blob", "x'00'"},
       {"geometry", "ST_GeomFromText('POINT(2 8)')"},
       {"json", R"('{"b":1,  "a":[1.0,null]}')"},
       {R"(enum('z', 'it''s', 'a\\b', 'é'))", "1; 2; 3; 4; 'none of them'"},
       {"enum('a😀', 'b😁', '?')", "1; 2; 3"},
       {"enum('é', 'b') CHARACTER SET utf16", "1; 2"},
       {"enum(" + numbered("'m", 300, "'") + ")", "300"},
       {"set('😀', 'b')", "3"},
       {"set('', 'a', 'b')", "0; 1; 3; 6; 7"},
       {"set(" + numbered("'m", 64, "'") + ")", "18446744073709551615; 9223372036854775808"}});
}

TEST_CASE("Every character set reads the same from the binlog as from a snapshot",
          "[pipeline][binlog]") {
  const Server server = EACH(engines(Family::mysql));
  std::string every_byte;
  for (int byte = 0; byte < 256; ++byte)
    every_byte += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  Samples samples;
  for (const std::string& charset : split(
           Database(server).run("SELECT character_set_name FROM information_schema.character_sets "
                                "WHERE character_set_name <> 'binary'"),
           "; ")) {
    const bool is_wide = charset.starts_with("u");
    samples.push_back(
        {"text CHARACTER SET " + charset,
         R"('a\\~[表示ｱｲ한é丂Ж😀€'; 'plain[]')" +
             (is_wide ? "" : "; _binary x'a1a18eb1'; _binary x'" + every_byte + "'")});
  }
  for (const std::string charset : {"utf16", "utf16le", "utf32", "ucs2", "sjis"})
    samples.push_back({"char(4) CHARACTER SET " + charset, "'a '; 'Ġ'; '表 '"});
  check_same_from_log(server, samples);
}

TEST_CASE("JSON has the same text from the binlog as from a snapshot", "[pipeline][binlog]") {
  Strings reals;
  const auto add = [&](double real) {
    char text[32];
    std::snprintf(text, sizeof text, "%.17e", real);
    if (std::isfinite(real)) reals.push_back(std::string("json_array(") + text + ")");
  };
  std::mt19937_64 random(1);
  for (int count = 0; count < 200; ++count) add(std::bit_cast<double>(random()));
  for (int exponent = -20; exponent < 24; ++exponent) {
    for (const double digits : {1.0, 1.5, -1.2345678901234567})
      add(digits * std::pow(10.0, exponent));
  }
  check_same_from_log(
      mysql(),
      {{"json", join(reals, "; ")},
       {"json",
        R"('null'; '"text"'; '-0.0'; '[true, false, null, {}, []]'; )"
        "'[-1, 32767, 32768, -32769, 2147483648, 18446744073709551615, -9223372036854775808]'; "
        "json_array(cast(5 AS unsigned), cast(70000 AS unsigned)); "
        "json_array(1.50, -0.001, 0.0, 12345678901234567890123.456); "
        "json_array(date '2015-01-15', time '-23:24:25.5', timestamp '2015-01-15 23:24:25'); "
        "json_array(x'cafe', b'101', cast(repeat('a', 57) AS binary), cast(repeat('a', 200) AS "
        "binary)); "
        R"(json_object('k"', convert(x'000108090a0c0d1f7f2f5c' USING utf8mb4), '', 'é😀'); )"
        "json_object('a', 70000, 'b', json_array(repeat('y', 70000), -70000, 1, true))"}});
}

TEST_CASE("MariaDB's own types read the same from the binlog as from a snapshot",
          "[pipeline][binlog]") {
  check_same_from_log(
      mariadb(),
      {{"uuid",
        "'123e4567-e89b-12d3-a456-426614174000'; '00000000-0000-0000-0000-000000000000'; "
        "'01890a5d-ac96-774b-bcce-b302099a8000'"},
       {"inet4", "'1.2.0.0'; '0.0.0.0'; '255.1.1.32'"},
       {"inet6",
        "'::'; '::1'; '1::'; '::1.2.3.4'; '::ffff:1.2.3.4'; '::0.0.1.2'; '1:0:2:3:4:5:6:7'; "
        "'1:0:0:2:0:0:0:3'; '1:0:0:2:3:0:0:4'; '1:2:3:4:5:6:7:8'; '1:2:3:4:5:6:7:0'"},
       {"text COMPRESSED", "repeat('é', 500); 'a'; ''"},
       {"varchar(255) COMPRESSED CHARACTER SET latin1", "repeat('é', 255); 'a'"},
       {"blob COMPRESSED", "repeat(x'00', 500)"}});
}

}  // namespace
}  // namespace rowlift::test
