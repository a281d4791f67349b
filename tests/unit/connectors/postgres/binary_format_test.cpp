#include "connectors/postgres/binary_format.h"

#include <catch2/catch.hpp>

#include "connectors/postgres/numeric_format.h"
#include "connectors/postgres/types.h"
#include "core/text.h"

namespace rowlift::postgres {
namespace {

// What PostgreSQL 15 sends for
//   COPY (SELECT true, -2::int2, 70000, NULL::int8, 1.5::float4, -12345.678::numeric,
//                0.00001::numeric, 'NaN'::numeric, 'infinity'::date,
//                '1999-12-31 23:59:59.5'::timestamp, '00112233-4455-6677-8899-aabbccddeeff'::uuid,
//                '{}'::jsonb, 'a'::char(3)) TO STDOUT (FORMAT binary)
constexpr std::string_view kRowHex =
    "000d000000010100000002fffe0000000400011170ffffffff000000043fc000000000000e00030001400000030001"
    "09291a7c0000000a0001fffe0000000503e80000000800000000c0000000000000047fffffff00000008ffffffffff"
    "f85ee00000001000112233445566778899aabbccddeeff00000003017b7d00000003612020";
constexpr std::array kTypes = {kBool,    kInt2, kInt4,      kInt8, kFloat4, kNumeric, kNumeric,
                               kNumeric, kDate, kTimestamp, kUuid, kJsonb,  kChar};
const TextRow kValues = {"true",
                         "-2",
                         "70000",
                         std::nullopt,
                         "1.5",
                         "-12345.678",
                         "0.00001",
                         "NaN",
                         "infinity",
                         "1999-12-31 23:59:59.5",
                         "00112233-4455-6677-8899-aabbccddeeff",
                         "{}",
                         "a"};

struct Captured {
  Captured() {
    append_unhexed(kRowHex, row);
    for (const TypeId id : kTypes) codecs.push_back(codec_of(built_in_type(id).value()).value());
  }

  TextRow decode(std::string_view bytes) {
    columns = std::vector<Column>(kTypes.size());
    decode_row(bytes, codecs, columns);
    TextRow values;
    for (size_t at = 0; at < kTypes.size(); ++at)
      values.push_back(text_of(built_in_type(kTypes[at]).value().kind, columns[at], 0));
    return values;
  }

  Buffer row;
  std::vector<Codec> codecs;
  std::vector<Column> columns;
};

TEST_CASE_METHOD(Captured, "a server's binary row decodes, and encodes to the same values") {
  REQUIRE(decode(row.view()) == kValues);
  RowSet rows;
  for (const Column& column : columns) rows.columns.push_back(&column);
  Buffer wire;
  std::vector<size_t> ends;
  encode_rows(rows, codecs, false, 0, 1, wire, ends);
  CHECK(ends == std::vector{wire.size()});
  // Up to the first numeric that the server writes more briefly, the bytes are its own.
  CHECK(wire.view().substr(0, 51) == row.view().substr(0, 51));
  CHECK(decode(wire.view()) == kValues);
}

TEST_CASE_METHOD(Captured, "a binary row that is cut anywhere is refused") {
  for (size_t size = 0; size < row.size(); ++size)
    CHECK_THROWS_AS(decode(row.view().substr(0, size)), Error);
}

TEST_CASE("numerics keep every digit and their scale") {
  const std::string decimal =
      GENERATE("0", "0.00", "10000", "9999.9999", "-0.000000000000000012345",
               "12345678901234567890.123456789", "-Infinity");
  Buffer field;
  field.end_at(encode_numeric(decimal, field.room(decimal.size() + 12)));
  Buffer text;
  REQUIRE(decode_numeric(field.view(), text));
  CHECK(text.view() == decimal);
}

}  // namespace
}  // namespace rowlift::postgres
