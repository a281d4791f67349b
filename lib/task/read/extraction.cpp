#include "task/read/extraction.h"

#include <deque>

#include "task/read/batch_encoder.h"
#include "transfer/transfer.h"

namespace rowlift {

int64_t extract(std::vector<std::unique_ptr<Reader>> readers, const Task& task, const Plan& plan,
                TableWrite& write, Report& report, const Extraction& options) {
  std::deque<BatchEncoder> encoders;
  std::vector<Stream> streams;
  for (std::unique_ptr<Reader>& reader : readers) {
    encoders.emplace_back(task, plan, write);
    streams.push_back({std::move(reader), std::ref(encoders.back())});
  }
  report.write_path = write.path();
  Progress progress(report.task, options.expected_rows);
  const int64_t rows = transfer(
      std::move(streams), write,
      {report.rows_read, report.bytes_read, options.last_ordinal, options.skips, &progress});
  for (const BatchEncoder& encoder : encoders) encoder.conclude(options.watermark, report);
  return rows;
}

std::unique_ptr<TableWrite> scan_keys(const Task& task, const Plan& scan, const Filter& filter,
                                      Transaction& transaction, int64_t& bytes_read) {
  // A key that cannot be stored is not in the table either.
  std::unique_ptr<TableWrite> keys = transaction.open(scan.write, [](const RejectedRow&) {});
  ReadRequest request = scan.request;
  request.filter = filter;
  Report counts(task.spec.name + " (keys)");
  extract(task.source->open(request), task, scan, *keys, counts, {.skips = true});
  bytes_read += counts.bytes_read;
  return keys;
}

}  // namespace rowlift
