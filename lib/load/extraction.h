#pragma once

#include <atomic>
#include <list>
#include <optional>
#include <thread>

#include "core/channel.h"
#include "load/packer.h"
#include "load/watermark.h"
#include "report/progress.h"
#include "report/report.h"

namespace rowlift {

// Reads and packs rows in the background, a thread for each reader, a bounded distance ahead of the
// thread that takes the parcels. Destroying it early cancels the reads, on the server too.
class Extraction {
 public:
  // The references must outlive it. It adds what it has read to `report` when it ends.
  Extraction(std::vector<std::unique_ptr<Reader>> readers, const TaskSpec& spec,
             const SourceInfo& source, const Plan& plan, const RowWriter& writer, Report& report,
             std::optional<int64_t> expected_rows = {});
  ~Extraction();

  // Both wait for the source, and throw what it threw.
  bool has_more();
  std::optional<Parcel> next();

  // After the last parcel: adds the rows' watermark to `watermark`, and warnings to the report.
  void finish(std::optional<Watermark>& watermark);

 private:
  struct Worker {
    Worker(std::unique_ptr<Reader> from, Packer with)
        : reader(std::move(from)), packer(std::move(with)) {}

    std::unique_ptr<Reader> reader;
    Packer packer;
    std::optional<Watermark> watermark;
    std::atomic<bool> reading = true;
    std::jthread thread;
  };

  void work(Worker& worker);
  void count();

  const Plan& plan_;
  Report& report_;
  Channel<Parcel> channel_;
  std::optional<Parcel> waiting_;
  std::atomic<int64_t> rows_ = 0;
  std::atomic<int64_t> bytes_ = 0;
  Progress progress_;
  std::list<Worker> workers_;
};

}  // namespace rowlift
