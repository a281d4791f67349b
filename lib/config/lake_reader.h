#pragma once

#include <string>
#include <vector>

#include "config/spec_reader.h"

namespace rowlift::config {

// Reads the keys that only an Iceberg sink takes, and refuses them for any other.
class LakeReader : SpecReader {
 public:
  // `sink_type` is empty if it could not be told.
  LakeReader(const SpecReader& reader, std::string sink_type)
      : SpecReader(reader), sink_type_(std::move(sink_type)) {}

  LakeOptions read_options(const Endpoint& sink);
  std::vector<PartitionRule> read_partitioning(const Settings& table, const TableSpec& spec);

  static std::vector<Key> sink_keys();

 private:
  // Whether the sink takes `key`, which is a problem if it is written and the sink does not.
  bool takes(const Settings& settings, std::string_view key);
  void require_with(std::string_view key, std::string_view needed);

  std::string sink_type_;
};

}  // namespace rowlift::config
