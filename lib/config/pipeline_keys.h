#pragma once

#include "config/task_file.h"

namespace rowlift::config {

// With those of every source and sink.
std::vector<Key> pipeline_keys(const LoadOptions& options);
// Of one entry of a list, as if the list's key were a section.
std::vector<Key> pipeline_table_keys(const LoadOptions& options);
std::span<const Key> pipeline_metadata_keys();

}  // namespace rowlift::config
