#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "connector/destination.h"
#include "connectors/iceberg/file_set.h"

namespace rowlift::iceberg {

// Files that share a sequence number. Their deletes apply to earlier rounds only, so a round holds
// at most one row of each key.
struct Round {
  std::vector<DataFile> data;
  std::vector<DataFile> deletes;
};

// Turns a target's rows into files, under one schema.
class TableWriter {
 public:
  // `key` holds positions in `fields`, and is empty in `append`.
  TableWriter(const std::shared_ptr<Storage>& storage, const Table& table,
              std::vector<Field> fields, std::vector<size_t> key, const PartitionSpec& delete_spec);

  // Until finish(), the rows have distinct keys that the table lacks.
  void expect_new_keys() { keys_are_new_ = true; }
  void write(const RowSet& rows);
  // Closes every file, and adds the rounds since the last call.
  void finish(std::vector<Round>& rounds);

 private:
  bool streams() const { return key_.empty() || keys_are_new_; }
  void write_latest();
  void write_part(std::span<const uint32_t> rows, const std::vector<size_t>& columns,
                  FileSet& files) const;
  size_t rows_of_one_block(std::span<const uint32_t> rows,
                           const std::vector<size_t>& columns) const;
  void end_round();

  std::vector<Field> fields_;
  std::vector<size_t> key_;
  FileSet data_;
  std::optional<FileSet> deletes_;
  bool keys_are_new_ = false;

  Block pending_;
  std::vector<uint8_t> deleted_;
  std::vector<Round> rounds_;
};

}  // namespace rowlift::iceberg
