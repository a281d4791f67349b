#include "connectors/postgres/replication/pgoutput.h"

#include <catch2/catch.hpp>

#include "core/error.h"
#include "core/text.h"

namespace rowlift::postgres::pgoutput {
namespace {

// PostgreSQL 15 sent these for `t (id int PRIMARY KEY, a text, b text)`, with a long value in b:
//   BEGIN; UPDATE t SET id = 2, a = NULL; DELETE FROM t; TRUNCATE t; COMMIT
constexpr std::string_view kBegin = "42000000000196d0500003066eb456a772000002e5";
constexpr std::string_view kRelation =
    "52000040067075626c69630074006400030169640000000017ffffffff00610000000019ffffffff0062000000"
    "0019ffffffff";
constexpr std::string_view kUpdate = "55000040064b00037400000001316e6e4e00037400000001326e75";
constexpr std::string_view kDelete = "44000040064b00037400000001326e6e";
constexpr std::string_view kTruncate = "54000000010000004006";
constexpr std::string_view kCommit = "4300000000000196d050000000000196d1c00003066eb456a772";

std::string body_of(std::string_view hex) {
  Buffer bytes;
  REQUIRE(append_unhexed(hex.substr(2), bytes));
  return std::string(bytes.view());
}

TEST_CASE("pgoutput frames a transaction and describes its table", "[pgoutput]") {
  CHECK(lsn_text(parse_begin(body_of(kBegin)).commit_lsn) == "0/196D050");
  CHECK(parse_begin(body_of(kBegin)).xid == 741);
  CHECK(parse_commit(body_of(kCommit)) == parse_lsn("0/196D1C0"));

  const Relation relation = parse_relation(body_of(kRelation));
  REQUIRE(relation.attributes.size() == 3);
  CHECK((relation.attributes[0].identifies && !relation.attributes[1].identifies));
  CHECK(relation.attributes[2].name == "b");
  CHECK(parse_truncate(body_of(kTruncate)) == std::vector{relation.id});
}

TEST_CASE("pgoutput tells NULL from a value that it leaves out", "[pgoutput]") {
  using enum Field::State;
  RowChange change;
  const std::string update = body_of(kUpdate);
  parse_row_change(update, change);
  CHECK((change.has_before && !change.before_is_whole));
  CHECK(change.before == Tuple{{text, "1"}, {null}, {null}});
  CHECK(change.after == Tuple{{text, "2"}, {null}, {unchanged}});

  const std::string removal = body_of(kDelete);
  parse_row_change(removal, change);
  CHECK(change.before.at(0).text == "2");
  CHECK(change.after.empty());
}

TEST_CASE("a pgoutput message that is cut short is refused", "[pgoutput]") {
  const std::string relation = body_of(kRelation);
  for (size_t size = 0; size < relation.size(); ++size) {
    CHECK_THROWS_AS(parse_relation(relation.substr(0, size)), Error);
  }
  RowChange change;
  const std::string removal = body_of(kDelete);
  for (size_t size = 0; size < removal.size(); ++size) {
    CHECK_THROWS_AS(parse_row_change(removal.substr(0, size), change), Error);
  }
}

}  // namespace
}  // namespace rowlift::postgres::pgoutput
