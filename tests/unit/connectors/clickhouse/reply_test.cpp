#include "connectors/clickhouse/reply.h"

#include <catch2/catch.hpp>

namespace rowlift::clickhouse {
namespace {

using Catch::Contains;
using namespace std::string_literals;

// From ClickHouse 26.7, for an insert with send_progress_in_http_headers=1.
const std::string kRefusal =
    "Code: 469. DB::Exception: Constraint `c` for table x.t is violated at row 1. "
    "(VIOLATED_CONSTRAINT) (version 26.7.2.1)\n";
const std::map<std::string, std::string> kRefusalHeaders = {{"x-clickhouse-exception-code", "469"}};
const std::string kOneRow = "\1\1s\1a"s;

TEST_CASE("an exception is an error whatever the status says", "[clickhouse]") {
  CHECK_NOTHROW(require_done({200, ""}, "there"));
  CHECK_THROWS_WITH(require_done({200, kRefusal, kRefusalHeaders}, "there"), Contains("violated"));
  CHECK_THROWS_WITH(require_done({200, kRefusal}, "there"), Contains("violated"));
  CHECK_THROWS_WITH(require_done({200, "", kRefusalHeaders}, "there"), Contains("469"));
  CHECK_THROWS_WITH(require_done({200, "<html>"}, "there"), Contains("did not answer as"));

  CHECK(rows_of({200, kOneRow}, "there") == std::vector<Row>{{"a"}});
  CHECK_THROWS_WITH(rows_of({200, kOneRow, kRefusalHeaders}, "there"), Contains("469"));
  CHECK_THROWS_WITH(rows_of({200, kOneRow + kRefusal}, "there"), Contains("violated"));
}

TEST_CASE("a value that quotes an exception is only a value", "[clickhouse]") {
  const std::string quote = "Code: 216. DB::Exception: x";
  const Reply reply{200, "\1\1s"s + static_cast<char>(quote.size()) + quote};
  CHECK(rows_of(reply, "there") == std::vector<Row>{{quote}});
  CHECK(!says_id_is_running(reply));
}

}  // namespace
}  // namespace rowlift::clickhouse
