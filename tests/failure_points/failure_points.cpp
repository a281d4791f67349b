// Linked into a copy of the program, in place of the empty function that is released.

#include <csignal>
#include <cstdlib>

#include "core/failure_point.h"

void rowlift::reach_failure_point(std::string_view name) {
  const char* fatal = std::getenv("ROWLIFT_DIE_AT");
  if (fatal != nullptr && name == fatal) std::raise(SIGKILL);
}
