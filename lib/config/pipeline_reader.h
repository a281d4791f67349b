#pragma once

#include "config/spec_reader.h"

namespace rowlift::config {

// Makes a PipelineSpec of a file's settings, and checks the rules that span keys.
class PipelineReader : SpecReader {
 public:
  using SpecReader::SpecReader;

  // The result is whole only if no problem was added.
  PipelineSpec read();

 private:
  std::string read_system(const std::string& section, const std::string& key,
                          const std::vector<SystemInfo>& systems, Endpoint& endpoint);
  void read_reader_names();
  void read_table(const Node& entry);
  TableName read_table_name(const Settings& table, std::string_view key);
  void read_metadata(const Value& list, TableSpec& table);
  void check_write_mode(const Settings& settings, const TableSpec& table, Position at);
  void warn(Position at, const std::string& message, const std::string& hint);

  PipelineSpec spec_;
};

}  // namespace rowlift::config
