#include "core/batch.h"

namespace rowlift {

void Column::add_all_numbers(const Column& other, int64_t shift) {
  if (size_ + other.size_ > nulls_.size()) grow(size_ + other.size_);
  const int64_t* from = other.cells_.data();
  int64_t* to = cells_.data();
  const size_t had = size_;
  for (size_t row = 1, last = other.size_; row <= last; ++row) to[had + row] = from[row] + shift;
  std::copy_n(other.nulls_.begin(), other.size_, nulls_.data() + had);
  size_ += other.size_;
  has_nulls_ = has_nulls_ || other.has_nulls_;
}

void Column::add_all_bytes(const Column& other) {
  if (other.size_ == 0) return;
  add_all_numbers(other, static_cast<int64_t>(bytes_.size()));
  bytes_.append(other.bytes_.slice(0, static_cast<size_t>(other.cells_[other.size_])));
}

void Column::reserve(size_t rows, size_t bytes) {
  if (bytes > 0) bytes_.room(bytes);
  if (rows <= nulls_.size()) return;
  nulls_.resize(rows);
  cells_.resize(rows + 1);
}

void Column::grow(size_t rows) {
  nulls_.resize(rows * 2 + 16);
  cells_.resize(nulls_.size() + 1);
}

}  // namespace rowlift
