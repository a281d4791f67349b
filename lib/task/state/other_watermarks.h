#pragma once

#include "report/json_line.h"
#include "task/task.h"

// A task with no key trusts that its table holds none of the rows past its watermark. Another run
// may have put them there.
namespace rowlift {

// Whether the same source has been loaded further, under another name, than `watermark`.
bool is_overtaken(const Task& task, const Json& source,
                  const std::optional<std::string>& watermark);

// For a run with no watermark: has the tasks that it overtakes skip its rows at their next run, and
// load again those that it removes.
void overtake_watermarks(const Task& task, Transaction& transaction, const std::string& run_id);

}  // namespace rowlift
