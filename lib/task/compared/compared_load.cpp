#include "task/compared/compared_load.h"

#include <deque>

#include "task/compared/sides.h"

namespace rowlift {
namespace {

// Below this the staging table is as quick.
constexpr int64_t kSmallTable = 10'000;
// Reading a stored row costs at most this share of staging a row and looking it up.
constexpr int64_t kReadsPerWrite = 4;
constexpr uint64_t kMostSpilled = uint64_t{2} << 30;
constexpr uint64_t kMostSpilledAhead = uint64_t{256} << 20;

class DifferenceRead {
 public:
  DifferenceRead(const ComparedLoad& load, ReadRequest request, const Extraction& options)
      : load_(load),
        plan_(load.plan),
        options_(options),
        layout_(load.task, load.plan),
        room_(std::min(SpillFile::free_bytes() / 2, kMostSpilled) + Matcher::kMemory / 8),
        comparison_(plan_.comparison->keys_repeat, room_),
        readers_(load.task.source->open(layout_.source_request(std::move(request)))) {
    for (const std::unique_ptr<Reader>& reader : readers_)
      sources_.emplace_back(load, layout_, *reader);
    load.report.write_path = load.write.path();
  }
  DifferenceRead(const DifferenceRead&) = delete;
  DifferenceRead& operator=(const DifferenceRead&) = delete;

  ~DifferenceRead() {
    for (const std::unique_ptr<Reader>& reader : readers_) reader->cancel();
    load_.report.rows_read += comparison_.rows(Side::source);
    load_.report.bytes_read += comparison_.bytes(Side::source);
  }

  int64_t run(int64_t least_rows) {
    const bool is_compared = compare(least_rows);
    const int64_t rows = comparison_.rows(Side::source);
    if (is_compared) {
      readers_.clear();
      load_.report.written.sent = sent_.added();
      if (!plan_.is_keyed()) load_.report.written.unchanged += rows - sent_.added();
      tell_of_matched_rows(rows - sent_.added());
    }
    send(sent_, load_.write, options_.skips);
    for (const SourceSide& source : sources_) source.conclude(options_.watermark);
    if (is_compared) return rows;
    Extraction rest = options_;
    rest.last_ordinal = rows;
    return rows +
           extract(std::exchange(readers_, {}), load_.task, plan_, load_.write, load_.report, rest);
  }

 private:
  bool only_inserts() const { return plan_.write.method == Write::append; }
  bool removes_rows() const { return plan_.write.clears() || plan_.write.finds_missing; }

  // Returns whether the destination was read. If not, only the start of the source has been.
  bool compare(int64_t least_rows) {
    try {
      Progress progress(load_.report.task, options_.expected_rows);
      sources_.front().show_in(&progress);
      const bool pays = plan_.comparison->is_required || turns_out_to_pay(least_rows);
      if (pays) read_both();
      differences_ = &comparison_.finish();
      while (differences_->next_key()) plan_.is_keyed() ? sort_out_merged() : sort_out_rows();
      sent_.seal();
      unmatched_.seal();
      return pays;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::io_error || only_inserts()) throw;
      throw CannotCompare(error.what());
    }
  }

  // The size of a query's result shows only as it is read.
  bool turns_out_to_pay(int64_t least_rows) {
    const Matcher& matcher = comparison_.matcher();
    for (SourceSide& source : sources_) {
      while (comparison_.read_ahead(source)) {
        const auto rows = static_cast<uint64_t>(least_rows * kReadsPerWrite);
        if (plan_.comparison->keys_repeat && rows * matcher.bytes_per_row(Side::source) > room_)
          return false;
        if (std::max(comparison_.rows(Side::source), options_.expected_rows.value_or(0)) >=
            least_rows)
          return true;
        if (matcher.spilled_bytes() > std::min(room_ / 2, kMostSpilledAhead)) return false;
      }
    }
    return false;
  }

  void read_both() {
    // The server finds no row by a key that it refuses, and tell_of_matched_rows() notices that.
    if (removes_rows())
      load_.unmatched = load_.transaction.open(layout_.unmatched_plan(), [](const RejectedRow&) {});
    const std::unique_ptr<Reader> reader =
        load_.write.compare(ComparedRead{layout_.stored_request()}).reader;
    StoredSide stored(layout_, *reader, load_.unmatched.get());
    Comparison::Streams streams;
    for (SourceSide& source : sources_) streams.push_back(&source);
    comparison_.read(streams, stored);
  }

  // The server chooses among rows of one key, so it gets all of them or none.
  void sort_out_merged() {
    Differences& rows = *differences_;
    std::optional<Leftover> source;
    if (rows.has(Side::source)) source = rows.take(Side::source);
    bool is_stored = false;
    while (rows.has(Side::destination)) {
      const Leftover stored = rows.take(Side::destination);
      if (!source) unmatched_.add_in_order(stored);
      is_stored = is_stored || (source && source->fingerprint == stored.fingerprint);
    }
    if (!source || (is_stored && !rows.has(Side::source))) return;
    sent_.add_in_order(*source);
    while (rows.has(Side::source)) sent_.add_in_order(rows.take(Side::source));
  }

  void sort_out_rows() {
    std::optional<Leftover> first_missing;
    int64_t extra = 0;
    const bool is_at_source = differences_->has(Side::source);
    differences_->pair_off(
        [&](const Leftover& row) {
          first_missing ? sent_.add_in_order(row) : void(first_missing = row);
        },
        [&](const Leftover& row, bool /*repeats*/) {
          unmatched_.add_in_order(row);
          ++extra;
        });
    if (!is_at_source) strays_ += extra;
    if (!first_missing) return;
    replaced_ += extra > 0 ? 1 : 0;
    // A task that only inserts cannot replace the stored row of that key.
    if (extra == 0 || !only_inserts()) sent_.add_in_order(*first_missing);
  }

  void tell_of_matched_rows(int64_t matched) {
    if (only_inserts()) return refuse_to_guess();
    if (!removes_rows()) return;
    MatchedRows rule{.count = unmatched_.added(), .replaced = replaced_};
    // With nothing to keep, clearing the table is quicker.
    if (matched > 0 || !plan_.write.clears()) {
      rule.others = load_.unmatched.get();
      send(unmatched_, *load_.unmatched, true);
    }
    if (!load_.write.sift(rule).is_exact)
      throw CannotCompare("the rows that must go cannot be told from those that stay");
  }

  // An extra row could be a missing one that was altered. Only the table's own key rules that out.
  void refuse_to_guess() const {
    if (plan_.comparison->key_is_unique || strays_ == 0 || sent_.added() == 0) return;
    throw Error(ErrorCode::would_double_rows,
                plan_.write.table.name.display() + " has both extra rows (" +
                    std::to_string(strays_) + ") and missing ones (" +
                    std::to_string(sent_.added()) +
                    "), and no unique key that shows them to be different rows",
                "Give the table a primary key, or remove the extra rows if they are wrong. If rows "
                "are pending, run the task first. Nothing was changed.");
  }

  void send(SortedRows& rows, TableWrite& write, bool skips) {
    EncodedBatch batch;
    const NextBatch next = [&]() -> EncodedBatch* {
      batch = {};
      for (size_t bytes = 0; rows.peek() != nullptr && bytes < kBatchBytes;) {
        const Leftover row = rows.take();
        bytes += row.note_size + sizeof row;
        add_noted_row(differences_->note(row), row.ordinal, batch);
      }
      return batch.last_ordinal > 0 ? &batch : nullptr;
    };
    write.send(next, skips);
  }

  const ComparedLoad& load_;
  const Plan& plan_;
  const Extraction& options_;
  const ComparisonLayout layout_;
  const uint64_t room_;
  Comparison comparison_;
  std::vector<std::unique_ptr<Reader>> readers_;  // While they have rows left.
  std::deque<SourceSide> sources_;
  Differences* differences_ = nullptr;
  SortedRows sent_;
  SortedRows unmatched_;
  int64_t replaced_ = 0;
  int64_t strays_ = 0;  // Stored rows whose key no other leftover has.
};

}  // namespace

std::optional<int64_t> rows_worth_comparing(const Task& task, const Plan& plan, TableWrite& write) {
  if (!plan.comparison) return {};
  if (plan.comparison->is_required) return 0;
  const int64_t stored = write.compare(TableSize{}).rows;
  if (stored < kSmallTable || task.destination->is_empty(task.slice())) return {};
  // Such a run goes through its whole slice anyway, and the statistics do not know the slice.
  const bool scans_slice = plan.write.finds_missing && !plan.write.slice.empty();
  return (scans_slice ? kSmallTable : stored) / kReadsPerWrite;
}

int64_t extract_differences(const ComparedLoad& load, ReadRequest request, int64_t least_rows,
                            const Extraction& options) {
  return DifferenceRead(load, std::move(request), options).run(least_rows);
}

}  // namespace rowlift
