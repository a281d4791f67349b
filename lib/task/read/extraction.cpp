#include "task/read/extraction.h"

#include <deque>

#include "transfer/row_converter.h"
#include "transfer/transfer.h"

namespace rowlift {
namespace {

RowConverter converter_for(const Task& task, const Plan& plan) {
  const TaskSpec& spec = task.spec;
  const WritePlan& write = plan.write;
  std::vector<RowConverter::Rule> rules;
  for (size_t at = 0; at < write.columns.size() && !write.wire_rows; ++at) {
    // A value that is staged only to be compared is not moved into another zone.
    const bool loaded = at < write.loaded || (write.history && at == write.history->dated_by);
    rules.push_back(
        {write.columns[at],
         Converter(task.source_info.columns[plan.request.columns[at]].type, write.columns[at].type,
                   loaded ? spec.source.timezone : TimeZone(),
                   !loaded || spec.errors.zero_dates_to_null, !loaded || !write.exact_decimals),
         plan.refuses_null[at], at < write.loaded});
  }
  return {std::move(rules), spec.source.timezone.name()};
}

// Makes one reader's batches ready to send.
struct BatchEncoder {
  const Task& task;
  const Plan& plan;
  const TableWrite& write;
  RowConverter converter = converter_for(task, plan);
  std::optional<Watermark> watermark;

  const Type& source_type(size_t at) const {
    return task.source_info.columns[plan.request.columns[at]].type;
  }

  EncodedBatch operator()(const Batch& batch, int64_t first_ordinal) {
    if (plan.incremental) {
      if (!watermark) watermark.emplace(source_type(*plan.incremental));
      watermark->observe(batch.columns[*plan.incremental]);
    }
    RowSet rows{.wire = plan.write.wire_rows ? &batch.wire : nullptr,
                .first_ordinal = first_ordinal};
    for (size_t at = 0; rows.wire == nullptr && at < plan.write.columns.size(); ++at)
      rows.columns.push_back(&batch.columns[at]);
    EncodedBatch encoded;
    encoded.ends.reserve(batch.rows);
    encoded.ordinals.reserve(batch.rows);
    size_t next = 0;
    const auto encode_until = [&](size_t end) {
      if (next < end) write.encode(rows, next, end, encoded);
      for (; next < end; ++next)
        encoded.ordinals.push_back(first_ordinal + static_cast<int64_t>(next));
    };
    for (const RowFault& fault : converter.convert(rows.columns)) {
      if (fault.row < next) continue;  // A row's first fault stands for it.
      encode_until(fault.row);
      encoded.rejects.push_back(reject(batch, rows, fault));
      ++next;
    }
    encode_until(batch.rows);
    encoded.wire.shrink_to_fit();  // Encoders make room for the worst case.
    return encoded;
  }

  RejectedRow reject(const Batch& batch, const RowSet& rows, const RowFault& fault) const {
    const std::vector<ColumnInfo>& columns = plan.write.columns;
    RejectedRow row{.ordinal = rows.first_ordinal + static_cast<int64_t>(fault.row),
                    .column = columns[fault.column].name,
                    .reason = fault.reason};
    for (size_t at = 0; at < plan.write.loaded; ++at)
      row.values.push_back(text_of(source_type(at).kind, batch.columns[at], fault.row));
    for (const size_t at : plan.write.present_key())
      row.key.push_back(text_of(columns[at].type.kind, *rows.columns[at], fault.row));
    return row;
  }
};

}  // namespace

int64_t extract(std::vector<std::unique_ptr<Reader>> readers, const Task& task, const Plan& plan,
                TableWrite& write, Report& report, const Extraction& options) {
  std::deque<BatchEncoder> encoders;
  std::vector<Stream> streams;
  for (std::unique_ptr<Reader>& reader : readers) {
    encoders.push_back({task, plan, write});
    streams.push_back({std::move(reader), std::ref(encoders.back())});
  }
  report.write_path = write.path();
  Progress progress(report.task, options.expected_rows);
  const int64_t rows = transfer(
      std::move(streams), write,
      {report.rows_read, report.bytes_read, options.last_ordinal, options.skips, &progress});
  for (const BatchEncoder& encoder : encoders) {
    if (options.watermark != nullptr && encoder.watermark)
      options.watermark->observe(*encoder.watermark);
    for (const std::string& warning : encoder.converter.warnings()) report.warn(warning);
  }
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
