#include "task/read/sorted_read.h"

#include <algorithm>

#include "connector/definition_change.h"

namespace rowlift {

class SortedRead::ChunkReader final : public Reader {
 public:
  explicit ChunkReader(SortedRead& read) : read_(read) {}

  bool next(Batch& batch) override { return read_.next(batch); }
  void cancel() override { read_.reader_->cancel(); }

 private:
  SortedRead& read_;
};

SortedRead::SortedRead(Task& task, const Plan& plan, Filter filter)
    : task_(task), plan_(plan), request_(plan.request) {
  request_.filter = std::move(filter);
  request_.ranked_by = plan.order;  // Only the source knows which values tie, as 'a' and 'A' may.
  request_.columns.insert(request_.columns.end(), plan.order.begin(), plan.order.end());
}

// Keys that may look alike are looked up at the source between two chunks, so the read then
// needs a connection of its own.
Source& SortedRead::source() {
  if (plan_.write.loose_key.empty() && plan_.write.lossy_key.empty()) return *task_.source;
  own_source_ = task_.connector.source();
  const SourceInfo now = own_source_->describe(task_.spec.source.selection);
  refuse_migration("the source", change_of_columns(task_.source_info.columns, now.columns));
  return *own_source_;
}

std::vector<std::unique_ptr<Reader>> SortedRead::open_chunk() {
  if (!reader_) reader_ = std::move(source().open(request_).front());
  taken_ = 0;
  chunk_end_.reset();
  std::vector<std::unique_ptr<Reader>> readers;
  readers.push_back(std::make_unique<ChunkReader>(*this));
  return readers;
}

TextRow SortedRead::order_of(size_t row) const {
  TextRow values;
  for (size_t at = plan_.request.columns.size(); at < request_.columns.size(); ++at) {
    values.push_back(text_of(task_.source_info.columns[request_.columns[at]].type.kind,
                             held_.columns[at + 1], row));
  }
  return values;
}

bool SortedRead::next(Batch& batch) {
  batch.reset(plan_.request.columns.size());
  if (chunk_end_) return false;
  if (next_row_ == held_.rows) {
    next_row_ = 0;
    if (!reader_->next(held_)) return false;
  }
  const size_t first = next_row_;
  for (; next_row_ < held_.rows; ++next_row_, ++taken_) {
    const int64_t rank = held_.columns.front().number(next_row_);
    if (taken_ >= task_.spec.limits.commit_every_rows && rank != rank_) {
      const TextRow last = next_row_ > first ? order_of(next_row_ - 1) : last_;
      // A checkpoint cannot hold a NULL, so those rows, which come last, stay together.
      if (std::ranges::find(last, std::optional<std::string>()) == last.end()) {
        chunk_end_ = last;
        break;
      }
    }
    rank_ = rank;
  }
  batch.rows = next_row_ - first;
  if (batch.rows == 0) return false;
  batch.bytes_read = std::exchange(held_.bytes_read, 0);
  last_ = order_of(next_row_ - 1);
  for (size_t at = 0; at < batch.columns.size(); ++at) {
    const bool is_fixed =
        is_fixed_width(task_.source_info.columns[plan_.request.columns[at]].type.kind);
    for (size_t row = first; row < next_row_; ++row)
      batch.columns[at].add_row(held_.columns[at + 1], row, is_fixed);
  }
  return true;
}

}  // namespace rowlift
