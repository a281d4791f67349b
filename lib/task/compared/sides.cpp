#include "task/compared/sides.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "compare/note.h"
#include "core/calendar.h"

namespace rowlift {
namespace {

// A note's first byte.
constexpr char kEncoded = 'E';
constexpr char kRejected = 'R';

// One that no row of the other side has.
Hash unique_hash(Side side, int64_t ordinal) {
  return hash_of({static_cast<uint64_t>(side)}, {static_cast<uint64_t>(ordinal)});
}

std::vector<const Column*> columns_of(const Batch& batch) {
  std::vector<const Column*> columns;
  for (const Column& column : batch.columns) columns.push_back(&column);
  return columns;
}

std::vector<size_t> first_places(size_t count) {
  std::vector<size_t> places(count);
  std::iota(places.begin(), places.end(), 0);
  return places;
}

void put_rejected(const RejectedRow& row, Buffer& note) {
  note.append(kRejected);
  put_text(row.column, note);
  put_text(row.reason, note);
  put_plain(row.values.size(), note);
  for (const TextRow* values : {&row.values, &row.key}) {
    for (const std::optional<std::string>& value : *values) put_text(value, note);
  }
}

}  // namespace

void add_noted_row(std::string_view note, int64_t ordinal, EncodedBatch& batch) {
  batch.last_ordinal = ordinal;
  if (take_plain<char>(note) == kEncoded) {
    batch.wire.append(note);
    batch.ends.push_back(batch.wire.size());
    batch.ordinals.push_back(ordinal);
    return;
  }
  RejectedRow& row = batch.rejects.emplace_back();
  row.ordinal = ordinal;
  row.column = take_text(note).value();
  row.reason = take_text(note).value();
  row.values.resize(take_plain<size_t>(note));
  for (std::optional<std::string>& value : row.values) value = take_text(note);
  while (!note.empty()) row.key.push_back(take_text(note));
}

ComparisonLayout::ComparisonLayout(const Task& task, const Plan& of)
    : plan(of), places(columns_to_compare(of, task.source_info)) {
  // A repair that only inserts must not add a row for one that is merely spelled otherwise.
  compared.equality = plan.write.method == Write::append ? Equality::by_value : Equality::as_stored;
  for (const size_t at : places) {
    compared.stored.push_back(plan.write.columns[at].type);
    compared.source.push_back(task.source_info.columns[plan.request.columns[at]].type);
  }
  for (const size_t at : plan.comparison.value().key)
    compared.key.push_back(static_cast<size_t>(std::ranges::find(places, at) - places.begin()));
}

ReadRequest ComparisonLayout::source_request(ReadRequest request) const {
  for (const size_t at : compared.key) request.decoded.push_back(places[at]);
  if (plan.write.history && plan.write.history->dated_by)
    request.decoded.push_back(*plan.write.history->dated_by);
  return request;
}

ReadRequest ComparisonLayout::stored_request() const {
  return {.columns = places, .wire_rows = plan.write.wire_rows, .decoded = compared.key};
}

WritePlan ComparisonLayout::unmatched_plan() const {
  WritePlan unmatched{.table = plan.write.table,
                      .method = Write::keys,
                      .wire_rows = plan.write.wire_rows && compared.key.empty(),
                      .key = first_places(compared.key.size()),
                      .finds_missing = true,
                      .stages = true};
  for (const size_t at : compared.key.empty() ? places : plan.comparison.value().key)
    unmatched.columns.push_back(plan.write.columns[at]);
  unmatched.loaded = unmatched.columns.size();
  return unmatched;
}

SourceSide::SourceSide(const ComparedLoad& load, const ComparisonLayout& layout, Reader& reader)
    : load_(load),
      reader_(reader),
      encoder_(load.task, load.plan, load.write),
      hasher_(layout.compared, layout.places) {
  const std::optional<HistoryPlan>& history = load.plan.write.history;
  if (!history || !history->dated_by) return;
  const auto end = history->open_end ? parse_timestamp(*history->open_end) : std::nullopt;
  latest_start_ = end ? end->micros : history->open_end ? kMinusInfinity : kInfinity;
}

// The server refuses such a row even if it has not changed.
bool SourceSide::may_have_bad_date(size_t row) const {
  if (!latest_start_) return false;
  const Column& starts = *columns_[load_.plan.write.history.value().dated_by.value()];
  return starts.is_null(row) || starts.number(row) > *latest_start_;
}

void SourceSide::fingerprint(const Batch& batch, int64_t first_ordinal,
                             std::vector<std::optional<Fingerprint>>& fingerprints) {
  converted_ = encoder_.convert(batch, first_ordinal);
  const Column* wire = converted_.rows.wire;
  columns_ = wire != nullptr ? columns_of(batch) : converted_.rows.columns;
  hasher_.start(columns_, wire);
  const bool merges = load_.plan.is_keyed();
  for (size_t row = 0; row < batch.rows; ++row) {
    Fingerprint& fingerprint = fingerprints[row].emplace(hasher_.fingerprint(row));
    const int64_t ordinal = first_ordinal + static_cast<int64_t>(row);
    if (merges && hasher_.has_null_key(row))
      fingerprint.key = fingerprint.row = unique_hash(Side::source, ordinal);
    if (may_have_bad_date(row)) fingerprint.row = unique_hash(Side::source, ordinal);
  }
  for (const RejectedRow& rejected : converted_.rejects) {
    if (!load_.errors.skips()) {
      static std::mutex turn;  // Several streams may each meet a bad row.
      const std::lock_guard lock(turn);
      load_.errors.add(rejected);
    }
    fingerprints[static_cast<size_t>(rejected.ordinal - first_ordinal)].value().row =
        unique_hash(Side::source, rejected.ordinal);
  }
  if (progress_ != nullptr) progress_->reach(first_ordinal + static_cast<int64_t>(batch.rows) - 1);
}

void SourceSide::write_note(size_t row, Buffer& note) {
  const int64_t ordinal = converted_.rows.first_ordinal + static_cast<int64_t>(row);
  const auto rejected =
      std::ranges::lower_bound(converted_.rejects, ordinal, {}, &RejectedRow::ordinal);
  if (rejected != converted_.rejects.end() && rejected->ordinal == ordinal)
    return put_rejected(*rejected, note);
  note.append(kEncoded);
  encoded_.wire = std::move(note);
  encoded_.ends.clear();
  load_.write.encode(converted_.rows, row, row + 1, encoded_);
  note = std::move(encoded_.wire);
}

StoredSide::StoredSide(const ComparisonLayout& layout, Reader& reader, const TableWrite* unmatched)
    : layout_(layout),
      reader_(reader),
      unmatched_(unmatched),
      hasher_(layout.compared, first_places(layout.places.size())) {}

void StoredSide::fingerprint(const Batch& batch, int64_t first_ordinal,
                             std::vector<std::optional<Fingerprint>>& fingerprints) {
  const std::vector<const Column*> columns = columns_of(batch);
  const Column* wire = layout_.plan.write.wire_rows ? &batch.wire : nullptr;
  hasher_.start(columns, wire);
  for (size_t row = 0; row < batch.rows; ++row) fingerprints[row] = hasher_.fingerprint(row);
  if (unmatched_ == nullptr) return;

  RowSet noted{.first_ordinal = first_ordinal};
  for (const size_t at : layout_.compared.key) noted.columns.push_back(columns[at]);
  if (noted.columns.empty()) {
    noted.wire = wire;
    if (wire == nullptr) noted.columns = columns;
  }
  encoded_.wire.clear();
  encoded_.ends.clear();
  unmatched_->encode(noted, 0, batch.rows, encoded_);
}

void StoredSide::write_note(size_t row, Buffer& note) {
  if (unmatched_ == nullptr) return;
  note.append(kEncoded);
  note.append(encoded_.wire.slice(row == 0 ? 0 : encoded_.ends[row - 1], encoded_.ends[row]));
}

}  // namespace rowlift
