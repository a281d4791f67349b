#include "task/transfer/delivery.h"

#include <algorithm>
#include <deque>

#include "connector/isolate.h"

namespace rowlift {
namespace {

// How much of what was sent is kept, so that a refused row can be found in it. It is more than
// the two sockets' buffers hold by default.
constexpr size_t kWindowBytes = size_t{12} << 20;

class Delivery {
 public:
  Delivery(Extraction& extraction, RowWriter& writer, Transaction& transaction,
           const Layout& layout, RowErrors& errors, const KeyKeeper& keep_key)
      : extraction_(extraction),
        writer_(writer),
        transaction_(transaction),
        layout_(layout),
        errors_(errors),
        keep_key_(keep_key) {}

  int64_t run() {
    while (extraction_.has_more()) {
      if (writer_.locates_refusals() && !errors_.skips()) {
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
  std::optional<Piece> take_encoded() {
    std::optional<EncodedBatch> encoded = extraction_.next();
    if (!encoded) return {};
    for (const EncodedBatch::Reject& reject : encoded->rejects) errors_.add(reject.row);
    window_bytes_ += encoded->bytes();
    sent_ += encoded->rows();
    return window_.emplace_back(std::move(*encoded)).piece(0, window_.back().rows());
  }

  // One statement and no savepoint: the first refusal ends the run, and says which row it means.
  void stream() {
    int64_t forgotten = 0;
    try {
      writer_.write(
          [&] {
            while (window_bytes_ > kWindowBytes) {
              window_bytes_ -= window_.front().bytes();
              forgotten += window_.front().rows();
              window_.pop_front();
            }
            return take_encoded();
          },
          false);
    } catch (const Refusal& refusal) {
      int64_t row = refusal.row.value_or(-1) - forgotten;
      for (const EncodedBatch& encoded : window_) {
        if (row >= 0 && row < encoded.rows()) reject(encoded, row, refusal);
        row -= encoded.rows();
      }
      if (refusal.row)
        errors_.add({landed_ + *refusal.row + 1, {}, refusal.column, refusal.what()});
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
      for (const EncodedBatch::Reject& reject : encoded.rejects) {
        if (keep_key_) keep_key_(reject.row.ordinal, reject.key);
      }
    }
  }

  void write_again(const EncodedBatch& encoded) {
    const RangeAttempt attempt = [&](int64_t begin, int64_t end) {
      std::optional<Piece> piece = encoded.piece(begin, end);
      return transaction_.attempt([&] {
        writer_.write([&] { return std::exchange(piece, std::nullopt); }, end - begin == 1);
      });
    };
    if (window_.size() > 1 && !attempt(0, encoded.rows())) return;
    isolate_refusals(0, encoded.rows(), attempt,
                     [&](int64_t row, const Refusal& refusal) { reject(encoded, row, refusal); });
  }

  void reject(const EncodedBatch& encoded, int64_t row, const Refusal& refusal) {
    TextRow values = writer_.decode(encoded.piece(row, row + 1).wire);
    values.resize(layout_.loaded);
    TextRow key;
    for (const size_t at : layout_.present_key()) key.push_back(values[at]);
    errors_.add({encoded.ordinals[row], std::move(values), refusal.column, refusal.what()});
    if (keep_key_) keep_key_(encoded.ordinals[row], key);
    --sent_;
  }

  Extraction& extraction_;
  RowWriter& writer_;
  Transaction& transaction_;
  const Layout& layout_;
  RowErrors& errors_;
  const KeyKeeper& keep_key_;
  std::deque<EncodedBatch> window_;
  size_t window_bytes_ = 0;
  size_t limit_ = kWindowBytes;
  int64_t sent_ = 0;
  int64_t landed_ = 0;
};

}  // namespace

int64_t deliver(Extraction& extraction, RowWriter& writer, Transaction& transaction,
                const Layout& layout, RowErrors& errors, const KeyKeeper& keep_key) {
  return Delivery(extraction, writer, transaction, layout, errors, keep_key).run();
}

}  // namespace rowlift
