#pragma once

namespace rowlift::test {

// The seed of a test's random choices. It is new in each run, unless ROWLIFT_TEST_SEED gives it.
// The first call prints it, so that the log of a failed test says how to repeat the run.
unsigned test_seed();

}  // namespace rowlift::test
