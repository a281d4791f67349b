#pragma once

#include <memory>
#include <vector>

#include "config/system_info.h"
#include "connector/change_sink.h"
#include "connector/change_source.h"

namespace rowlift {

// All that one folder of connectors/ offers. A role that it cannot take is left empty.
struct System {
  // For tasks.
  std::vector<SchemeInfo> schemes;
  std::unique_ptr<Source> (*connect_source)(const ConnectOptions&) = nullptr;
  std::unique_ptr<Destination> (*connect_destination)(const ConnectOptions&) = nullptr;

  // For pipelines.
  SystemInfo as_source;
  std::unique_ptr<ChangeSource> (*connect_change_source)(const ChangeSourceOptions&) = nullptr;
  SystemInfo as_sink;
  std::unique_ptr<ChangeSink> (*connect_sink)(const SinkOptions&) = nullptr;
};

}  // namespace rowlift
