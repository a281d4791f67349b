#pragma once

#include <string>
#include <vector>

#include "harness/sandbox.h"

namespace rowlift::test {

// Values on their way from a column of one type to a column of another. A NULL goes with them.
struct Conversion {
  const char* from;
  const char* to;
  const char* values;              // SQL literals, with "; " between them.
  const char* expected = nullptr;  // As the destination prints them; by default as the source does.
  const char* shown = "payload";   // The expression that prints the column.
};

using Conversions = std::vector<Conversion>;

// A conversion between two columns of one type.
inline Conversion same(const char* type, const char* values, const char* shown = "payload") {
  return {type, type, values, nullptr, shown};
}

// Each arrives with no warning.
void check_exact(Sandbox& box, const Conversions& conversions);
// Each arrives with one warning about the column.
void check_rounded(Sandbox& box, const Conversions& conversions);
// Every single value is a row error: it fails a run by default, and is rejected under `skip`.
void check_refused(Sandbox& box, const Conversions& conversions);
// Side by side in one table, the values count as unchanged when a keyed mode meets them again.
void check_stable(Sandbox& box, const Conversions& conversions);

// What happens to values in one direction.
struct Direction {
  std::vector<Conversions> exact;
  Conversions rounded;
  Conversions refused;
};

// Makes all four checks, each in a section of its own.
void check_all(Sandbox& box, const Direction& direction);

}  // namespace rowlift::test
