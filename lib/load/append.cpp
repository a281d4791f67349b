#include "load/modes.h"

namespace rowlift {

Mode append() {
  return {.write = [](Load& load) { load.insert(); }};
}

}  // namespace rowlift
