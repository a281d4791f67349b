#include "task/modes/mode.h"

namespace rowlift {

// Keeps every version of a row, each with the dates between which it was current.
Mode historical_upsert(const TaskSpec& spec) {
  return {.write = Write::history,
          .key = spec.history.natural_key_columns,
          .key_setting = "natural_key_columns",
          .expires = spec.history.expire_missing,
          .may_have_shards = true};
}

}  // namespace rowlift
