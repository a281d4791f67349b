#include "task/modes/mode.h"

namespace rowlift {

// The table ends with the source's rows and no others. The key is needed only if the table cannot
// be cleared, or to keep the stored row of one that was rejected.
Mode full_refresh(const TaskSpec& spec) {
  return {.write = Write::replace, .key = spec.primary_key_columns, .deletes = true};
}

}  // namespace rowlift
