#pragma once

#include <string>
#include <vector>

#include "engine/source.h"

namespace rowlift {

// One side of a task file that is being written.
struct DraftSide {
  std::string uri;  // With no password in it.
  bool needs_password = false;
};

struct DraftTable {
  TableName name;  // With a schema only where that is not the default.
  SourceInfo info;
  bool is_at_destination = false;
};

// A commented task file that proposes a mode, a key and an incremental column for each table.
std::string draft_task_file(const DraftSide& source, const DraftSide& destination,
                            const std::vector<DraftTable>& tables);

}  // namespace rowlift
