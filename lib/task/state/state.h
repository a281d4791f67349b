#pragma once

#include <string>

#include "config/task_spec.h"
#include "core/cancellation.h"

namespace rowlift {

enum class StateAction { show, set, reset, adopt };

// Whether it has a watermark or checkpoints, even when it is not sharded.
bool keeps_state(const TaskSpec& spec);

// Reads or changes a task's watermark, under the task's lock if it changes it. Only `set` takes a
// value. Returns the state as it then stands, as a line of JSON.
std::string manage_state(const TaskSpec& spec, StateAction action, const std::string& value,
                         Cancellation& cancellation);

}  // namespace rowlift
