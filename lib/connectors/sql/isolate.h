#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "connectors/sql/row_writer.h"

namespace rowlift {

// Writes rows `begin` to `end`: all of them, or none and says why.
using RangeAttempt = std::function<std::optional<Refusal>(int64_t begin, int64_t end)>;
using RefusedRow = std::function<void(int64_t row, const Refusal&)>;

// Writes a range that the server refused whole, in ever smaller parts and in order, until each row
// has landed or has been refused alone.
void isolate_refusals(int64_t begin, int64_t end, const RangeAttempt& attempt,
                      const RefusedRow& refused);

}  // namespace rowlift
