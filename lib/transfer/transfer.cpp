#include "transfer/transfer.h"

#include <atomic>
#include <list>
#include <thread>

#include "core/channel.h"

namespace rowlift {
namespace {

constexpr size_t kBytesAhead = size_t{4} << 20;

class Readers {
 public:
  Readers(std::vector<Stream> streams, const Transfer& options)
      : options_(options), channel_(kBytesAhead, streams.size()) {
    for (Stream& stream : streams) {
      Worker& worker = workers_.emplace_back(std::move(stream));
      if (options.reads_ahead) worker.thread = std::jthread([this, &worker] { work(worker); });
    }
  }
  Readers(const Readers&) = delete;
  Readers& operator=(const Readers&) = delete;

  ~Readers() {
    channel_.abandon();
    for (Worker& worker : workers_) {
      if (worker.reading) worker.stream.reader->cancel();
    }
    workers_.clear();
    options_.rows_read += rows_;
    options_.bytes_read += bytes_;
  }

  // Waits for the source, and throws what it threw.
  EncodedBatch* next() {
    taken_.reset();
    taken_ = options_.reads_ahead ? channel_.pop() : read_in_turn();
    if (options_.progress != nullptr) options_.progress->reach(rows_);
    return taken_ ? &*taken_ : nullptr;
  }

  int64_t rows() const { return rows_; }

 private:
  struct Worker {
    explicit Worker(Stream from) : stream(std::move(from)) {}

    Stream stream;
    std::atomic<bool> reading = true;
    std::jthread thread;
  };

  std::optional<EncodedBatch> read(Stream& stream, Batch& batch) {
    if (!stream.reader->next(batch)) return {};
    const auto rows = static_cast<int64_t>(batch.rows);
    const int64_t before = options_.last_ordinal + rows_.fetch_add(rows);
    bytes_ += static_cast<int64_t>(batch.bytes_read);
    EncodedBatch encoded = stream.encode(batch, before + 1);
    encoded.last_ordinal = before + rows;
    return encoded;
  }

  std::optional<EncodedBatch> read_in_turn() {
    for (; !workers_.empty(); workers_.pop_front()) {
      if (auto encoded = read(workers_.front().stream, lent_)) return encoded;
    }
    return {};
  }

  void work(Worker& worker) {
    std::exception_ptr failure;
    try {
      for (Batch batch; auto encoded = read(worker.stream, batch);) {
        batch.reset(batch.columns.size());  // Lets go of a huge row before the wait.
        const size_t bytes = encoded->memory();
        if (!channel_.push(std::move(*encoded), bytes)) return;
      }
    } catch (...) {
      failure = std::current_exception();
    }
    worker.reading = false;
    channel_.finish(failure);
  }

  const Transfer& options_;
  Channel<EncodedBatch> channel_;
  Batch lent_;
  std::optional<EncodedBatch> taken_;
  std::atomic<int64_t> rows_ = 0;
  std::atomic<int64_t> bytes_ = 0;
  std::list<Worker> workers_;
};

}  // namespace

int64_t transfer(std::vector<Stream> streams, TableWrite& write, const Transfer& options) {
  Readers readers(std::move(streams), options);
  write.send([&] { return readers.next(); }, options.skips);
  return readers.rows();
}

}  // namespace rowlift
