#pragma once

#include <vector>

#include "connectors/iceberg/manifest.h"
#include "connectors/iceberg/table_writer.h"

namespace rowlift::iceberg {

// What one commit does to a table's files.
struct FileChanges {
  bool clears = false;  // Every file that the table has goes first.
  std::vector<Round> rounds;
  std::vector<int> key_ids;
  PartitionSpec delete_spec;
};

// A snapshot whose manifests are written, and which can follow whichever snapshot is current.
class NewSnapshot {
 public:
  // All three must outlive it.
  NewSnapshot(Storage& storage, const Table& table, const FileChanges& changes);

  // Writes its manifest list, and returns it as a catalog takes it.
  nlohmann::json after(const Table& base, Properties summary);

 private:
  void summarise(const Table& base, Properties& summary) const;

  Storage& storage_;
  const FileChanges& changes_;
  int64_t id_;
  ManifestWriter data_;
  ManifestWriter deletes_;
  std::vector<std::vector<Manifest>> manifests_;  // Of each round.
  int attempts_ = 0;
};

}  // namespace rowlift::iceberg
