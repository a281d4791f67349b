#include "task/modes/mode.h"

namespace rowlift {

// Rows that differ are updated, and missing ones are inserted.
Mode upsert(const TaskSpec& spec) {
  return {.write = Write::merge,
          .key = spec.primary_key_columns,
          .deletes = spec.delete_missing,
          .may_have_shards = true};
}

}  // namespace rowlift
