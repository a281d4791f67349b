#include "task/transfer/batch_encoder.h"

#include <algorithm>

namespace rowlift {

BatchEncoder::BatchEncoder(const TaskSpec& spec, const SourceInfo& source, const Plan& plan,
                           const RowWriter& writer)
    : spec_(spec), source_(source), plan_(plan), writer_(writer) {
  const Layout& layout = plan.layout;
  for (size_t at = 0; at < layout.columns.size() && !layout.wire_rows; ++at) {
    // A value that is staged only to be compared is not moved into another zone.
    const bool loaded = at < layout.loaded || (layout.history && at == layout.history->dated_by);
    converters_.emplace_back(source.columns[plan.request.columns[at]].type, layout.columns[at].type,
                             loaded ? spec.source.timezone : TimeZone(),
                             !loaded || spec.errors.zero_dates_to_null,
                             !loaded || !layout.exact_decimals);
  }
}

EncodedBatch BatchEncoder::encode(const Batch& batch, int64_t first_ordinal) {
  RowSet rows{.wire = plan_.layout.wire_rows ? &batch.wire : nullptr,
              .first_ordinal = first_ordinal};
  const std::vector<Fault> faults = convert(batch, rows);
  EncodedBatch encoded;
  encoded.ends.reserve(batch.rows);
  encoded.ordinals.reserve(batch.rows);
  size_t next = 0;
  const auto encode_until = [&](size_t end) {
    if (next < end) writer_.encode(rows, next, end, encoded.wire, encoded.ends);
    for (; next < end; ++next)
      encoded.ordinals.push_back(first_ordinal + static_cast<int64_t>(next));
  };
  for (const Fault& fault : faults) {
    if (fault.row < next) continue;  // A row's first fault stands for it.
    encode_until(fault.row);
    encoded.rejects.push_back(reject(batch, rows, fault));
    ++next;
  }
  encode_until(batch.rows);
  encoded.wire.shrink_to_fit();  // Encoders make room for the worst case.
  return encoded;
}

std::vector<BatchEncoder::Fault> BatchEncoder::convert(const Batch& batch, RowSet& rows) {
  std::vector<Fault> faults;
  std::vector<Converter::Failure> failures;
  for (size_t at = 0; at < converters_.size(); ++at) {
    failures.clear();
    const Column& column = converters_[at].convert(batch.columns[at], failures);
    rows.columns.push_back(&column);
    // A value that is only compared is no reason to lose its row; it is NULL in the stage.
    if (at >= plan_.layout.loaded) continue;
    for (Converter::Failure& failure : failures)
      faults.push_back({failure.row, at, std::move(failure.reason)});
    for (size_t row = 0; plan_.refuses_null[at] && column.has_nulls() && row < batch.rows; ++row) {
      if (column.is_null(row))
        faults.push_back({row, at, "the value is NULL, and the column is NOT NULL"});
    }
  }
  std::ranges::stable_sort(faults, {}, &Fault::row);
  return faults;
}

EncodedBatch::Reject BatchEncoder::reject(const Batch& batch, const RowSet& rows,
                                          const Fault& fault) const {
  const Layout& layout = plan_.layout;
  EncodedBatch::Reject reject{{rows.first_ordinal + static_cast<int64_t>(fault.row),
                               {},
                               layout.columns[fault.column].name,
                               fault.reason}};
  for (size_t at = 0; at < layout.loaded; ++at) {
    reject.row.values.push_back(text_of(source_.columns[plan_.request.columns[at]].type.kind,
                                        batch.columns[at], fault.row));
  }
  for (const size_t at : layout.present_key())
    reject.key.push_back(text_of(layout.columns[at].type.kind, *rows.columns[at], fault.row));
  return reject;
}

std::vector<std::string> BatchEncoder::warnings() const {
  std::vector<std::string> warnings;
  for (size_t at = 0; at < std::min(converters_.size(), plan_.layout.loaded); ++at) {
    const ColumnInfo& column = plan_.layout.columns[at];
    if (converters_[at].rounded()) warnings.push_back(rounding_warning(column));
    if (converters_[at].chose_earlier_hour()) {
      warnings.push_back("column " + column.name + " has a time that happened twice in " +
                         spec_.source.timezone.name() + "; the earlier one was stored");
    }
  }
  return warnings;
}

std::string rounding_warning(const ColumnInfo& column) {
  return "column " + column.name + ": values were rounded to what " + column.type.name + " keeps";
}

}  // namespace rowlift
