#pragma once

#include "compare/comparison.h"
#include "compare/row_hasher.h"
#include "report/progress.h"
#include "task/compared/compared_load.h"
#include "task/read/batch_encoder.h"

// The two sides of a load's comparison. The note on a row is that row, ready to send.
namespace rowlift {

// Where the compared columns are on each side.
struct ComparisonLayout {
  // `of` must outlive it.
  ComparisonLayout(const Task& task, const Plan& of);

  ReadRequest source_request(ReadRequest request) const;
  ReadRequest stored_request() const;
  WritePlan unmatched_plan() const;  // For MatchedRows::others.

  const Plan& plan;
  const std::vector<size_t> places;  // Among the written columns.
  ComparedColumns compared;
};

class SourceSide final : public ComparedRows {
 public:
  // All three must outlive it.
  SourceSide(const ComparedLoad& load, const ComparisonLayout& layout, Reader& reader);

  void show_in(Progress* progress) { progress_ = progress; }
  void conclude(Watermark* watermark) const { encoder_.conclude(watermark, load_.report); }

  bool next(Batch& batch) override { return reader_.next(batch); }
  void cancel() override { reader_.cancel(); }
  void fingerprint(const Batch& batch, int64_t first_ordinal,
                   std::vector<std::optional<Fingerprint>>& fingerprints) override;
  void write_note(size_t row, Buffer& note) override;
  void release() override { encoded_ = {}; }

 private:
  bool may_have_bad_date(size_t row) const;

  const ComparedLoad& load_;
  Reader& reader_;
  BatchEncoder encoder_;
  RowHasher hasher_;
  Progress* progress_ = nullptr;
  std::optional<int64_t> latest_start_;  // Of a version that the source dates.
  BatchEncoder::Converted converted_;
  std::vector<const Column*> columns_;
  EncodedBatch encoded_;
};

class StoredSide final : public ComparedRows {
 public:
  // All must outlive it. With no `unmatched`, no row gets a note.
  StoredSide(const ComparisonLayout& layout, Reader& reader, const TableWrite* unmatched);

  bool next(Batch& batch) override { return reader_.next(batch); }
  void cancel() override { reader_.cancel(); }
  void fingerprint(const Batch& batch, int64_t first_ordinal,
                   std::vector<std::optional<Fingerprint>>& fingerprints) override;
  void write_note(size_t row, Buffer& note) override;
  void release() override { encoded_ = {}; }

 private:
  const ComparisonLayout& layout_;
  Reader& reader_;
  const TableWrite* unmatched_;
  RowHasher hasher_;
  EncodedBatch encoded_;
};

// Adds the row that a note of either side holds.
void add_noted_row(std::string_view note, int64_t ordinal, EncodedBatch& batch);

}  // namespace rowlift
