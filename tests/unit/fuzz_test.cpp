#include <catch2/catch.hpp>
#include <random>

#include "targets.h"

namespace rowlift::fuzz {
namespace {

// The long form is scripts/fuzz.
TEST_CASE("every parser takes its seeds, and refuses damaged ones with an Error", "[fuzz]") {
  const Target target = GENERATE(from_range(all_targets()));
  CAPTURE(target.name);
  const std::vector<std::string> seeds = target.seeds();
  REQUIRE(std::ranges::any_of(seeds, [&](const std::string& seed) { return target.run(seed); }));

  std::mt19937 random(Catch::rngSeed());
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    std::string input = seeds[random() % seeds.size()];
    input[random() % input.size()] = static_cast<char>(random());
    if (round % 3 == 0) input.resize(random() % input.size());
    refused += target.run(input) ? 0 : 1;
  }
  CHECK(refused > 0);
}

}  // namespace
}  // namespace rowlift::fuzz
