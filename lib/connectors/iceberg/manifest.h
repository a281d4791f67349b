#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <vector>

#include "connectors/iceberg/data_file.h"

namespace rowlift::iceberg {

// A manifest is handled as its record in a manifest list, with the field names of version 2.
using Manifest = nlohmann::json;

enum EntryStatus { kExisting = 0, kAdded = 1, kDeleted = 2 };
enum FileContent { kRows = 0, kEqualityDeletes = 2 };

// Those of the table's current snapshot that hold a live file.
std::vector<Manifest> live_manifests(Storage& storage, const Table& table);

// Writes one snapshot's manifests of one kind: of data, or with `equality_ids` of deletes.
class ManifestWriter {
 public:
  ManifestWriter(Storage& storage, const Table& table, const PartitionSpec& spec,
                 std::vector<int> equality_ids, int64_t snapshot_id);

  // The files inherit the result's sequence numbers, which are left for the caller to set.
  Manifest write(std::span<const DataFile> files) const;

  // Once many of `manifests` are small ones of this kind, puts one in their place.
  void merge_small(std::vector<Manifest>& manifests, int64_t sequence) const;

 private:
  nlohmann::json entry_of(const DataFile& file) const;
  Manifest save(const nlohmann::json& entries, const std::vector<Partition>& partitions) const;
  bool is_small(const Manifest& manifest) const;

  Storage& storage_;
  const Table& table_;
  const PartitionSpec& spec_;
  std::vector<int> equality_ids_;
  int64_t snapshot_id_;
  std::vector<FieldType> partition_types_;
  std::string schema_;
};

}  // namespace rowlift::iceberg
