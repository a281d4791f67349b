#include "harness/seed.h"

#include <cstdlib>
#include <iostream>
#include <random>
#include <string>

namespace rowlift::test {

unsigned test_seed() {
  static const unsigned seed = [] {
    const char* given = std::getenv("ROWLIFT_TEST_SEED");
    const unsigned chosen = given != nullptr && *given != '\0'
                                ? static_cast<unsigned>(std::stoul(given))
                                : std::random_device()();
    // Flushed, in case the test crashes.
    std::cout << "To repeat this run: ROWLIFT_TEST_SEED=" << chosen << std::endl;
    return chosen;
  }();
  return seed;
}

}  // namespace rowlift::test
