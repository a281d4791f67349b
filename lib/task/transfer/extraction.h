#pragma once

#include <atomic>
#include <list>
#include <optional>
#include <thread>

#include "core/channel.h"
#include "report/progress.h"
#include "report/report.h"
#include "task/state/watermark.h"
#include "task/transfer/batch_encoder.h"

namespace rowlift {

// Reads and packs rows in the background, a thread for each reader, a bounded distance ahead of the
// thread that takes the batches. Destroying it early cancels the reads, on the server too.
class Extraction {
 public:
  // The references must outlive it. It adds what it has read to `report` when it ends. The
  // rows are numbered on from `last_ordinal`.
  Extraction(std::vector<std::unique_ptr<Reader>> readers, const TaskSpec& spec,
             const SourceInfo& source, const Plan& plan, const RowWriter& writer, Report& report,
             std::optional<int64_t> expected_rows = {}, int64_t last_ordinal = 0);
  ~Extraction();

  // Both wait for the source, and throw what it threw.
  bool has_more();
  std::optional<EncodedBatch> next();

  // After the last batch: adds the rows' watermark to `watermark`, and warnings to the report.
  // Returns how many rows were read.
  int64_t finish(std::optional<Watermark>& watermark);

 private:
  struct Worker {
    Worker(std::unique_ptr<Reader> from, BatchEncoder with)
        : reader(std::move(from)), encoder(std::move(with)) {}

    std::unique_ptr<Reader> reader;
    BatchEncoder encoder;
    std::optional<Watermark> watermark;
    std::atomic<bool> reading = true;
    std::jthread thread;
  };

  void work(Worker& worker);
  void count();

  const Plan& plan_;
  Report& report_;
  const int64_t last_ordinal_;
  Channel<EncodedBatch> channel_;
  std::optional<EncodedBatch> waiting_;
  std::atomic<int64_t> rows_ = 0;
  std::atomic<int64_t> bytes_ = 0;
  Progress progress_;
  std::list<Worker> workers_;
};

}  // namespace rowlift
