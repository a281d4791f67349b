#include <algorithm>
#include <deque>

#include "connectors/sql/isolate.h"
#include "connectors/sql/steps.h"

namespace rowlift::sql {
namespace {

// How much of what was sent is kept, so that a refused row can be found in it. It is more than
// the two sockets' buffers hold by default.
constexpr size_t kWindowBytes = size_t{12} << 20;

int64_t rows_in(const EncodedBatch& encoded) { return std::ssize(encoded.ends); }

Piece piece_of(const EncodedBatch& encoded, int64_t begin, int64_t end) {
  if (begin == end) return {};
  return {encoded.wire.slice(begin == 0 ? 0 : encoded.ends[begin - 1], encoded.ends[end - 1]),
          end - begin};
}

class Delivery {
 public:
  Delivery(const NextBatch& next, RowWriter& writer, SqlTransaction& transaction,
           const WritePlan& plan, const Rejection& rejection)
      : next_(next),
        writer_(writer),
        transaction_(transaction),
        plan_(plan),
        rejection_(rejection) {}

  int64_t run() {
    while (has_more()) {
      if (writer_.locates_refusals() && !rejection_.skips) {
        stream();
      } else {
        write_window();
      }
      landed_ += std::exchange(sent_, 0);
      window_.clear();
      window_bytes_ = 0;
    }
    return landed_;
  }

 private:
  bool has_more() {
    if (waiting_ == nullptr) waiting_ = next_();
    return waiting_ != nullptr;
  }

  std::optional<Piece> take_encoded() {
    if (!has_more()) return {};
    const EncodedBatch& encoded =
        window_.emplace_back(std::move(*std::exchange(waiting_, nullptr)));
    std::ranges::for_each(encoded.rejects, std::cref(rejection_.reject));
    window_bytes_ += encoded.memory();
    sent_ += rows_in(encoded);
    return piece_of(encoded, 0, rows_in(encoded));
  }

  // One statement and no savepoint: the first refusal ends the run, and says which row it means.
  void stream() {
    int64_t forgotten = 0;
    try {
      writer_.write(
          [&] {
            while (window_bytes_ > kWindowBytes) {
              window_bytes_ -= window_.front().memory();
              forgotten += rows_in(window_.front());
              window_.pop_front();
            }
            return take_encoded();
          },
          false);
    } catch (const Refusal& refusal) {
      int64_t row = refusal.row.value_or(-1) - forgotten;
      for (const EncodedBatch& encoded : window_) {
        if (row >= 0 && row < rows_in(encoded)) reject(encoded, row, refusal);
        row -= rows_in(encoded);
      }
      if (refusal.row)
        rejection_.reject({landed_ + *refusal.row + 1, {}, refusal.column, refusal.what()});
      throw;
    }
  }

  void write_window() {
    const std::optional<Refusal> refusal = transaction_.attempt([&] {
      writer_.write([&] { return window_bytes_ < limit_ ? take_encoded() : std::nullopt; }, false);
    });
    const bool refused = refusal.has_value();
    if (refused && window_.empty()) throw Refusal(*refusal);  // Of the statement, before any row.
    // Where one row was refused more may follow, and a short window is cheap to write again.
    limit_ = refused ? 1 : std::min(kWindowBytes, std::max(limit_, window_bytes_) * 2);
    for (const EncodedBatch& encoded : window_) {
      if (refused) write_again(encoded);
      std::ranges::for_each(encoded.rejects, std::cref(rejection_.keep_key));
    }
  }

  void write_again(const EncodedBatch& encoded) {
    const RangeAttempt attempt = [&](int64_t begin, int64_t end) {
      std::optional<Piece> piece = piece_of(encoded, begin, end);
      return transaction_.attempt([&] {
        writer_.write([&] { return std::exchange(piece, std::nullopt); }, end - begin == 1);
      });
    };
    if (window_.size() > 1 && !attempt(0, rows_in(encoded))) return;
    isolate_refusals(0, rows_in(encoded), attempt,
                     [&](int64_t row, const Refusal& refusal) { reject(encoded, row, refusal); });
  }

  void reject(const EncodedBatch& encoded, int64_t row, const Refusal& refusal) {
    RejectedRow rejected{encoded.ordinals[row],
                         writer_.decode(piece_of(encoded, row, row + 1).wire), refusal.column,
                         refusal.what()};
    rejected.values.resize(plan_.loaded);
    for (const size_t at : plan_.present_key()) rejected.key.push_back(rejected.values[at]);
    rejection_.reject(rejected);
    rejection_.keep_key(rejected);
    --sent_;
  }

  const NextBatch& next_;
  RowWriter& writer_;
  SqlTransaction& transaction_;
  const WritePlan& plan_;
  const Rejection& rejection_;
  EncodedBatch* waiting_ = nullptr;
  std::deque<EncodedBatch> window_;
  size_t window_bytes_ = 0;
  size_t limit_ = kWindowBytes;
  int64_t sent_ = 0;
  int64_t landed_ = 0;
};

}  // namespace

int64_t deliver(const NextBatch& next, RowWriter& writer, SqlTransaction& transaction,
                const WritePlan& plan, const Rejection& rejection) {
  return Delivery(next, writer, transaction, plan, rejection).run();
}

}  // namespace rowlift::sql
