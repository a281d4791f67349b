#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "connectors/iceberg/formats.h"
#include "connectors/iceberg/table.h"
#include "core/value_text.h"

namespace rowlift::iceberg {

// The files of a mirror's current snapshot, in which to find rows by key. The file of the highest
// sequence number that mentions a key has its row or its delete, even after a compaction.
class LiveFiles {
 public:
  LiveFiles(Storage& storage, const Table& table, std::vector<Field> key);

  // As TableWrite::read_stored(). `fields` hold strings or bytes.
  std::vector<std::optional<TextRow>> look_up(Storage& storage, const std::vector<Column>& keys,
                                              const std::vector<Field>& fields) const;

 private:
  struct File {
    std::string location;
    int64_t sequence = 0;
    bool deletes = false;
    std::optional<std::string> lower;  // The bounds of the key's first field.
    std::optional<std::string> upper;
  };
  class Search;

  void add(const nlohmann::json& entry, int64_t manifest_sequence, const Table& table);

  std::vector<Field> key_;
  std::vector<File> files_;  // The latest first.
};

}  // namespace rowlift::iceberg
