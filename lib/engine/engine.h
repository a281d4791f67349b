#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/destination.h"
#include "engine/source.h"

namespace rowlift {

// What a URI scheme stands for.
struct Engine {
  std::string_view scheme;
  bool reads_in_parallel = false;
  bool truncates = false;
  // Says what is wrong with a URI, without connecting and without quoting it.
  std::optional<std::string> (*check_uri)(const Endpoint&) = nullptr;
  std::unique_ptr<Source> (*connect_source)(const ConnectOptions&) = nullptr;
  std::unique_ptr<Destination> (*connect_destination)(const ConnectOptions&) = nullptr;
};

}  // namespace rowlift
