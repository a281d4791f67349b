#include "report/progress.h"

#include <catch2/catch.hpp>

namespace rowlift {
namespace {

TEST_CASE("progress shows the time left only while the estimate holds", "[logs]") {
  CHECK(progress_text(250'000, 1'000'000, 25) ==
        "[####------------] 25%  250,000 rows  10,000/s  1:15 left");
  CHECK(progress_text(1, 3726, 1) == "[----------------] 0%  1 rows  1/s  1:02:05 left");
  CHECK(progress_text(999, 10, 1) == "999 rows  999/s");
  CHECK(progress_text(999, -1, 1) == "999 rows  999/s");
}

}  // namespace
}  // namespace rowlift
