#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "connector/change_source.h"

namespace rowlift::binlog {

// One table's changes in a stretch of the log, any of which a snapshot may or may not show. Either
// way, the last change of each key says what its row is at the end of the stretch.
class Overlap {
 public:
  // The columns of `key` tell the table's rows apart.
  explicit Overlap(Names key) : key_(std::move(key)) {}

  const Names& key() const { return key_; }
  bool is_empty() const { return parts_.empty(); }

  // Takes the changes of transactions below `end`. An update of the key must come with a `vacate`.
  void add(TableChanges changes, Offset end);
  // Gives the snapshot's rows as they are at the end of the stretch. It borrows this object.
  std::unique_ptr<Reader> applied_to(std::unique_ptr<Reader> snapshot) const;

 private:
  class PatchedReader;
  struct RowPlace {
    size_t part = 0;
    size_t row = 0;
  };

  void write_key(const Batch& rows, size_t row, std::string& out) const;

  Names key_;
  std::vector<size_t> key_columns_;
  std::vector<bool> fixed_width_;
  std::vector<Batch> parts_;
  std::unordered_map<std::string, std::optional<RowPlace>> latest_;  // Nothing for a row that went.
};

}  // namespace rowlift::binlog
