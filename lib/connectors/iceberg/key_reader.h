#pragma once

#include <string>
#include <vector>

#include "config/system_reader.h"

namespace rowlift::config {

// Reads the keys that only an Iceberg sink takes.
class IcebergReader final : public SystemReader {
 public:
  using SystemReader::SystemReader;

  static std::vector<Key> sink_keys();

  void read_options(PipelineSpec& spec) override;
  void read_table(const Settings& entry, TableSpec& table) override;

 private:
  void require_with(std::string_view key, std::string_view needed);
};

}  // namespace rowlift::config
