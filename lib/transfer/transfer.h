#pragma once

#include "connector/source.h"
#include "connector/table_write.h"
#include "report/progress.h"

namespace rowlift {

// A reader, and what makes each of its batches ready to send.
struct Stream {
  std::unique_ptr<Reader> reader;
  std::function<EncodedBatch(Batch&, int64_t first_ordinal)> encode;
};

struct Transfer {
  int64_t& rows_read;  // Both are added to, after a failure too.
  int64_t& bytes_read;
  int64_t last_ordinal = 0;  // The rows are numbered on from there.
  bool skips = false;        // As in TableWrite::send().
  Progress* progress = nullptr;
  // Each stream then has a thread of its own. Otherwise a batch may borrow its rows, which spares a
  // copy where the destination takes columns.
  bool reads_ahead = true;
};

// Sends every row, in bounded memory. A failure on either side
// cancels the other, on the server too. Returns how many rows were read.
int64_t transfer(std::vector<Stream> streams, TableWrite& write, const Transfer& options);

}  // namespace rowlift
