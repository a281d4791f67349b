#include "task/modes/mode.h"

namespace rowlift {

// Reads the rows after the watermark. With a key it writes as upsert does, and without as append.
Mode incremental(const TaskSpec& spec) {
  return {.write = spec.primary_key_columns.empty() ? Write::append : Write::merge,
          .key = spec.primary_key_columns,
          .deletes = spec.delete_missing,
          .rereads_watermark = false};
}

}  // namespace rowlift
