#include "task/modes/mode.h"

namespace rowlift {

// Every row that is read is inserted, whatever the table holds.
Mode append() { return {.write = Write::append, .is_repeatable = false}; }

}  // namespace rowlift
