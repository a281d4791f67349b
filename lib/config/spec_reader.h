#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "config/settings.h"
#include "config/task_file.h"

namespace rowlift::config {

// What the readers of task files and of pipeline files share.
class SpecReader {
 public:
  SpecReader(const Settings& settings, const ValueReader& values, const LoadOptions& options,
             std::filesystem::path file, Problems& problems)
      : settings_(settings),
        values_(values),
        options_(options),
        file_(std::move(file)),
        problems_(problems) {}

 protected:
  static void check_name(const std::string& name);

  // Calls `use` on a key's known value, and reports an Error from it as that value's problem.
  void with_value(std::string_view key, const std::function<void(const Value&)>& use);
  void refuse_together(std::string_view first, std::string_view second);
  std::filesystem::path resolve(const std::string& path) const;
  std::string read_named_file(const Value& path) const;
  TableName read_table_name(const Settings& table, std::string_view key);

  // Reads a section's `uri`, and its `password` or the file that `file_key` names.
  const SchemeInfo* read_endpoint(const std::string& section, const std::string& file_key,
                                  std::span<const SchemeInfo> schemes, Endpoint& endpoint);
  void read_password(const std::string& section, const std::string& file_key, Endpoint& endpoint);

  // A document that holds one entry of a list as the section `name`.
  static Node as_section(const std::string& name, const Node& entry);

  const Settings& settings_;
  const ValueReader& values_;
  const LoadOptions& options_;
  std::filesystem::path file_;
  Problems& problems_;

 private:
  const SchemeInfo* read_scheme(const std::string& key, std::span<const SchemeInfo> schemes);
};

}  // namespace rowlift::config
