#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "connector/source.h"
#include "core/converter.h"
#include "core/value_text.h"
#include "verify/fingerprints.h"
#include "verify/value_hasher.h"

namespace rowlift {

// What is compared. Positions refer to `columns`, which both sides read first and in this order.
struct Comparison {
  std::vector<ColumnInfo> columns;  // The destination's.
  std::vector<Type> source_types;
  std::vector<size_t> key;       // With none, whole rows are compared as a multiset.
  std::vector<size_t> shown;     // Names a row in a sample.
  bool one_row_per_key = false;  // Of source rows with one key, only the winner is loaded.
  bool allows_extra = false;
};

// How one side's rows become values of the destination's types.
struct Reading {
  std::vector<Type> types;  // Of Comparison::columns, as they are read.
  TimeZone zone;
  bool zero_dates_to_null = false;
  bool rounds_decimals = false;
  std::optional<size_t> rank;  // A column of the batch, of numbers or times; the greatest wins.
  Kind rank_kind = Kind::integer;
  std::function<bool(const Batch&, size_t row)> counts;  // If set, other rows are left out.
};

// One side of a comparison, boiled down to a fingerprint for each row and a note on disk.
class Digest {
 public:
  struct Note {
    int64_t rank = 0;
    std::vector<uint16_t> column_hashes;
    TextRow shown;
  };

  // `comparison` must outlive it.
  Digest(const Comparison& comparison, Reading reading);

  // Takes every row of `reader`, and seals the fingerprints. Digests that share `turn` read one
  // batch at a time between them, so that only one of them holds a huge row.
  void read(Reader& reader, std::mutex& turn);

  int64_t rows() const { return rows_; }
  SortedFingerprints& fingerprints() { return fingerprints_; }
  Note note(const Fingerprint& fingerprint) const;

 private:
  void add(const Batch& batch);
  void hash_columns(const Batch& batch);
  void release(Batch& batch);
  void write_note(const Batch& batch, size_t row);

  const Comparison& comparison_;
  Reading reading_;
  std::vector<std::optional<Converter>> converters_;
  std::vector<ValueHasher> hashers_;
  std::vector<std::vector<uint64_t>> hashes_;  // Of the present batch, by column.
  Buffer batch_notes_;
  SpillFile notes_;
  SortedFingerprints fingerprints_;
  int64_t rows_ = 0;
};

}  // namespace rowlift
