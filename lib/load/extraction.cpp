#include "load/extraction.h"

namespace rowlift {
namespace {

constexpr size_t kBytesAhead = size_t{4} << 20;

}  // namespace

Extraction::Extraction(std::vector<std::unique_ptr<Reader>> readers, const TaskSpec& spec,
                       const SourceInfo& source, const Plan& plan, const RowWriter& writer,
                       Report& report, std::optional<int64_t> expected_rows)
    : plan_(plan),
      report_(report),
      channel_(kBytesAhead, readers.size()),
      progress_(report.task, expected_rows) {
  for (std::unique_ptr<Reader>& reader : readers) {
    Worker& worker = workers_.emplace_back(std::move(reader), Packer(spec, source, plan, writer));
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
      const int64_t first_ordinal = rows_.fetch_add(static_cast<int64_t>(batch.rows)) + 1;
      bytes_ += static_cast<int64_t>(batch.bytes_read);
      if (worker.watermark) worker.watermark->observe(batch.columns[plan_.incremental.value()]);
      Parcel parcel = worker.packer.pack(batch, first_ordinal);
      batch.reset(batch.columns.size());  // Lets go of a huge row before the wait.
      const size_t bytes = parcel.bytes();
      if (!channel_.push(std::move(parcel), bytes)) return;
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

std::optional<Parcel> Extraction::next() {
  has_more();
  progress_.reach(rows_);
  return std::exchange(waiting_, std::nullopt);
}

void Extraction::finish(std::optional<Watermark>& watermark) {
  for (Worker& worker : workers_) {
    worker.thread.join();
    if (watermark && worker.watermark) watermark->observe(*worker.watermark);
    for (const std::string& warning : worker.packer.warnings()) report_.warn(warning);
  }
  count();
}

void Extraction::count() {
  report_.rows_read += rows_.exchange(0);
  report_.bytes_read += bytes_.exchange(0);
}

}  // namespace rowlift
