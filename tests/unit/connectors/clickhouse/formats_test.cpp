#include <catch2/catch.hpp>

#include "connectors/clickhouse/address.h"
#include "connectors/clickhouse/block.h"
#include "connectors/clickhouse/destination.h"
#include "connectors/clickhouse/record.h"
#include "connectors/clickhouse/sql_text.h"
#include "connectors/clickhouse/types.h"
#include "core/calendar.h"
#include "core/text.h"

namespace rowlift::clickhouse {
namespace {

using Catch::Contains;

std::string hex_of(Block& block) {
  return join(block.pieces(), "", [](std::string_view piece) { return to_hex(piece); });
}

TEST_CASE("a ClickHouse URI is taken apart", "[clickhouse]") {
  const Address full = Address::parse({"https", "https://a%40b@[::1]:8443/raw?ssl-ca=ca.pem", "p"});
  CHECK(full.origin == "https://[::1]:8443");
  CHECK(full.user == "a@b");
  CHECK(full.password == "p");
  CHECK(full.database == "raw");
  CHECK(full.ca == "ca.pem");

  const Address bare = Address::parse({"http", "http://db:8123?database=raw"});
  CHECK(bare.user == "default");
  CHECK(bare.database == "raw");
}

TEST_CASE("a wrong ClickHouse URI is explained", "[clickhouse]") {
  const auto problem = [](const std::string& uri) {
    return check_uri({uri.substr(0, uri.find(':')), uri}).value_or("");
  };
  CHECK_THAT(problem("clickhouse://db:9000"), Contains("over HTTP"));
  CHECK_THAT(problem("http://:8123"), Contains("no host"));
  CHECK_THAT(problem("http://db:99999"), Contains("port"));
  CHECK_THAT(problem("http://db?ssl-ca=ca.pem"), Contains("needs https"));
  CHECK_THAT(problem("http://db?async_insert=1"), Contains("parameter"));
}

TEST_CASE("a list of names is read as ClickHouse prints it", "[clickhouse]") {
  CHECK(parse_names(R"(id, `a, \`b\\`, `c\n`)") == Names{"id", "a, `b\\", "c\n"});
  CHECK(parse_names("seq, is_deleted) ORDER BY id") == Names{"seq", "is_deleted"});
  CHECK_FALSE(parse_names("id, toDate(at)"));
  CHECK_FALSE(parse_names("id DESC"));
}

TEST_CASE("a timestamp's range is that of the server", "[clickhouse]") {
  const auto last_day = [](std::string_view type, Years years) {
    return civil_from_days(parse_column("at", type, years).type.max / kDay).year;
  };
  CHECK(last_day("DateTime64(6, 'UTC')", Years::from_1900_to_2299) == 2299);
  CHECK(last_day("DateTime64(6, 'UTC')", Years::from_1_to_9999) == 9999);
  CHECK(last_day("DateTime64(9)", Years::from_1_to_9999) == 2262);
  CHECK(last_day("Nullable(DateTime('Asia/Tokyo'))", Years::from_1_to_9999) == 2106);
}

TEST_CASE("a block has the bytes that ClickHouse itself writes", "[clickhouse]") {
  Block block({parse_column("d", "Decimal(20, 2)", {})}, {});
  Column amounts;
  amounts.add_bytes("-1.5");
  const ChangeId change_id;
  block.append({.columns = {&amounts}, .change_ids = {&change_id, 1}}, 0, 1);
  block.add_column(parse_column("s", "Nullable(String)", {}));
  // SELECT -1.5::Decimal(20, 2) AS d, NULL::Nullable(String) AS s FORMAT Native
  CHECK(hex_of(block) ==
        "020101640e446563696d616c2832302c2032296affffffffffffffffffffffffffffff0173104e756c6c61626c"
        "6528537472696e67290100");
}

TEST_CASE("a target's record is read back, unless it is newer or damaged", "[clickhouse]") {
  const TargetState state{{{UINT64_MAX, 7}, "token", "definition"}, "origin"};
  const Record record{state, PendingBlock{{9, 1}, "1-2"}, PendingSnapshot{"stage", true, state}};
  CHECK(decode_record(encode_record(record)) == record);
  CHECK(decode_record(R"({"version":1})") == Record());
  CHECK_THROWS_WITH(decode_record(R"({"version":2})"), Contains("newer"));
  CHECK_THROWS_WITH(decode_record(R"({"version":1,"block":{}})"), Contains("damaged"));
}

}  // namespace
}  // namespace rowlift::clickhouse
