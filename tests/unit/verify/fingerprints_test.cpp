#include "verify/fingerprints.h"

#include <algorithm>
#include <catch2/catch.hpp>
#include <random>

namespace rowlift {
namespace {

TEST_CASE("fingerprints come back in order, from memory and from disk", "[verify]") {
  SortedFingerprints sorted(1000);
  std::vector<Fingerprint> expected(GENERATE(0, 1, 1000, 100'001));
  std::mt19937 random(Catch::rngSeed());
  for (Fingerprint& fingerprint : expected) {
    fingerprint = {random() % 50, random(), random()};
    sorted.add(fingerprint);
  }
  sorted.seal();
  std::vector<Fingerprint> found;
  for (; sorted.peek() != nullptr; sorted.pop()) found.push_back(*sorted.peek());
  std::sort(expected.begin(), expected.end());
  CHECK((found == expected));
}

}  // namespace
}  // namespace rowlift
