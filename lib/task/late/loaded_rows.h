#pragma once

#include "task/state/stored_state.h"
#include "task/state/watermark_column.h"

// Keeps a row that is read a second time from being written a second time.
namespace rowlift {

// Sets aside those of the first `rows` staged rows that earlier runs loaded. `rows_before` is how
// many those runs saw there, if that is known.
Stage::Matched drop_loaded_rows(const WatermarkColumn& column, Stage& stage, int64_t rows,
                                std::optional<int64_t> rows_before);

// Sets aside the staged rows from `first` to `last` that the table holds, and returns how many; or
// throws would_double_rows for them; or does nothing, as `overlap` says.
int64_t drop_overlap(const WatermarkColumn& column, Overlap overlap, Stage& stage, int64_t first,
                     int64_t last);

}  // namespace rowlift
