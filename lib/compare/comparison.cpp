#include "compare/comparison.h"

#include <algorithm>
#include <thread>

#include "core/error.h"

namespace rowlift {
namespace {

constexpr size_t kHugeBatch = size_t{4} << 20;

}  // namespace

bool Comparison::take_batch(Side side, ComparedRows& stream, Batch& batch) {
  std::unique_lock turn(huge_turn_, std::defer_lock);
  if (has_huge_rows_) turn.lock();
  if (!stream.next(batch)) return false;
  const bool is_huge = batch.bytes_read > kHugeBatch;
  if (is_huge) has_huge_rows_ = true;
  of(side).bytes += static_cast<int64_t>(batch.bytes_read);
  const int64_t first = of(side).rows.fetch_add(static_cast<int64_t>(batch.rows)) + 1;
  std::vector<std::optional<Fingerprint>> fingerprints(batch.rows);
  stream.fingerprint(batch, first, fingerprints);

  const Matcher::NoteWriter write_note = std::bind_front(&ComparedRows::write_note, &stream);
  const std::lock_guard lock(mutex_);
  for (size_t row = 0; row < batch.rows; ++row) {
    const std::optional<Fingerprint>& fingerprint = fingerprints[row];
    if (!fingerprint) continue;
    const int64_t ordinal = first + static_cast<int64_t>(row);
    pacer_.observe(side, fingerprint->row, ordinal);
    matcher_.add(side, *fingerprint, ordinal, write_note, row);
  }
  if (is_huge) {
    batch.reset(batch.columns.size());
    stream.release();
  }
  if (matcher_.spilled_bytes() > most_spilled_) {
    throw Error(ErrorCode::io_error,
                "the comparison needs more than " + std::to_string(most_spilled_ >> 20) +
                    " MB of temporary files",
                "Set TMPDIR to a folder with more room.");
  }
  const size_t window = Matcher::kMemory / 4 / matcher_.bytes_per_row(Side::destination);
  pacer_.set_window(std::max<int64_t>(static_cast<int64_t>(window), 4));
  moved_.notify_all();
  return true;
}

bool Comparison::read_ahead(ComparedRows& source) {
  Batch batch;
  return take_batch(Side::source, source, batch);
}

bool Comparison::wait_for_turn(Side side) {
  const Progress& other = of(side == Side::source ? Side::destination : Side::source);
  std::unique_lock lock(mutex_);
  moved_.wait(lock, [&] { return failure_ || other.streams == 0 || pacer_.may_read(side); });
  return !failure_;
}

void Comparison::take_all(Side side, ComparedRows& stream, const Streams& all) {
  std::exception_ptr failure;
  try {
    for (Batch batch; wait_for_turn(side) && take_batch(side, stream, batch);) {
    }
  } catch (...) {
    failure = std::current_exception();
  }
  std::unique_lock lock(mutex_);
  --of(side).streams;
  const bool is_first_failure = failure && !failure_;
  if (is_first_failure) failure_ = failure;
  lock.unlock();
  moved_.notify_all();
  for (ComparedRows* other : is_first_failure ? all : Streams()) other->cancel();
}

void Comparison::read(const Streams& source, ComparedRows& destination) {
  of(Side::source).streams = source.size();
  of(Side::destination).streams = 1;
  Streams all = source;
  all.push_back(&destination);
  {
    std::vector<std::jthread> threads;
    for (ComparedRows* stream : source)
      threads.emplace_back([&, stream] { take_all(Side::source, *stream, all); });
    take_all(Side::destination, destination, all);
  }
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace rowlift
