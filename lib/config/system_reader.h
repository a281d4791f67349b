#pragma once

#include <memory>
#include <string>

#include "config/spec_reader.h"

namespace rowlift::config {

// Reads what a source or a sink adds to a pipeline file. One that adds nothing needs no subclass.
class SystemReader : protected SpecReader {
 public:
  explicit SystemReader(const SpecReader& reader) : SpecReader(reader) {}
  virtual ~SystemReader() = default;

  // `section` is "source" or "sink".
  virtual void read_address(const std::string& section, std::span<const SchemeInfo> schemes,
                            Endpoint& endpoint) {
    read_endpoint(section, "passwordFile", schemes, endpoint);
  }
  // The sink's are read first. By the source's turn, `spec` has the keys that every source takes.
  virtual void read_options(PipelineSpec& /*spec*/) {}

  // These three are for one entry of `tables`.
  virtual TableName read_source_name(const Settings& entry) {
    return read_table_name(entry, "tables.source");
  }
  virtual void read_table(const Settings& /*entry*/, TableSpec& /*table*/) {}
  virtual void check_write_mode(const Settings& /*entry*/, const TableSpec& /*table*/,
                                Position /*at*/) {}
};

// For SystemInfo::make_reader.
template <typename Reader>
std::unique_ptr<SystemReader> make_reader(const SpecReader& reader) {
  return std::make_unique<Reader>(reader);
}

}  // namespace rowlift::config
