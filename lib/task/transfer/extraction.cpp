#include "task/transfer/extraction.h"

namespace rowlift {
namespace {

constexpr size_t kBytesAhead = size_t{4} << 20;

}  // namespace

Extraction::Extraction(std::vector<std::unique_ptr<Reader>> readers, const TaskSpec& spec,
                       const SourceInfo& source, const Plan& plan, const RowWriter& writer,
                       Report& report, std::optional<int64_t> expected_rows, int64_t last_ordinal)
    : plan_(plan),
      report_(report),
      last_ordinal_(last_ordinal),
      channel_(kBytesAhead, readers.size()),
      progress_(report.task, expected_rows) {
  for (std::unique_ptr<Reader>& reader : readers) {
    Worker& worker =
        workers_.emplace_back(std::move(reader), BatchEncoder(spec, source, plan, writer));
    if (plan.incremental)
      worker.watermark.emplace(source.columns[plan.request.columns[*plan.incremental]].type);
  }
  for (Worker& worker : workers_) worker.thread = std::jthread([this, &worker] { work(worker); });
}

Extraction::~Extraction() {
  channel_.abandon();
  for (Worker& worker : workers_) {
    if (worker.reading) worker.reader->cancel();
  }
  workers_.clear();
  count();
}

void Extraction::work(Worker& worker) {
  std::exception_ptr failure;
  try {
    for (Batch batch; worker.reader->next(batch);) {
      const int64_t first_ordinal =
          last_ordinal_ + rows_.fetch_add(static_cast<int64_t>(batch.rows)) + 1;
      bytes_ += static_cast<int64_t>(batch.bytes_read);
      if (worker.watermark) worker.watermark->observe(batch.columns[plan_.incremental.value()]);
      EncodedBatch encoded = worker.encoder.encode(batch, first_ordinal);
      batch.reset(batch.columns.size());  // Lets go of a huge row before the wait.
      const size_t bytes = encoded.bytes();
      if (!channel_.push(std::move(encoded), bytes)) return;
    }
  } catch (...) {
    failure = std::current_exception();
  }
  worker.reading = false;
  channel_.finish(failure);
}

bool Extraction::has_more() {
  if (!waiting_) waiting_ = channel_.pop();
  return waiting_.has_value();
}

std::optional<EncodedBatch> Extraction::next() {
  has_more();
  progress_.reach(rows_);
  return std::exchange(waiting_, std::nullopt);
}

int64_t Extraction::finish(std::optional<Watermark>& watermark) {
  for (Worker& worker : workers_) {
    worker.thread.join();
    if (watermark && worker.watermark) watermark->observe(*worker.watermark);
    for (const std::string& warning : worker.encoder.warnings()) report_.warn(warning);
  }
  const int64_t rows = rows_;
  count();
  return rows;
}

void Extraction::count() {
  report_.rows_read += rows_.exchange(0);
  report_.bytes_read += bytes_.exchange(0);
}

}  // namespace rowlift
