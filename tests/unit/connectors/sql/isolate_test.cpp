#include "connectors/sql/isolate.h"

#include <catch2/catch.hpp>
#include <numeric>
#include <random>
#include <set>

namespace rowlift {
namespace {

TEST_CASE("isolation settles each row once and in order, and refuses only the bad ones") {
  const int64_t rows = GENERATE(1, 2, 7, 50'000);
  std::mt19937 random(GENERATE(1, 2, 3));
  std::set<int64_t> bad;
  for (int count = 0; count < 5; ++count) bad.insert(static_cast<int64_t>(random() % rows));

  std::vector<int64_t> settled;
  std::set<int64_t> refused;
  int64_t wasted = 0;
  isolate_refusals(
      0, rows,
      [&](int64_t begin, int64_t end) -> std::optional<Refusal> {
        if (bad.lower_bound(begin) != bad.lower_bound(end)) {
          wasted += end - begin;
          return Refusal("bad");
        }
        for (int64_t row = begin; row < end; ++row) settled.push_back(row);
        return {};
      },
      [&](int64_t row, const Refusal& /*refusal*/) {
        settled.push_back(row);
        refused.insert(row);
      });

  std::vector<int64_t> all(rows);
  std::iota(all.begin(), all.end(), 0);
  CHECK((settled == all));
  CHECK(refused == bad);
  CHECK(wasted < 10'000);
}

}  // namespace
}  // namespace rowlift
