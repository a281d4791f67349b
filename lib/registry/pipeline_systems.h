#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/change_sink.h"
#include "engine/change_source.h"

namespace rowlift {

// What a pipeline's source.kind or sink.type stands for.
template <typename Connected, typename Options>
struct System {
  std::string_view name;
  std::vector<std::string_view> schemes;
  std::optional<std::string> (*check_uri)(const Endpoint&) = nullptr;  // As Engine's.
  std::unique_ptr<Connected> (*connect)(const Options&) = nullptr;
};
using SourceSystem = System<ChangeSource, ChangeSourceOptions>;
using SinkSystem = System<ChangeSink, SinkOptions>;

std::span<const SourceSystem> source_systems();
std::span<const SinkSystem> sink_systems();

// Both throw unsupported_engine.
const SourceSystem& source_system(std::string_view kind);
const SinkSystem& sink_system(std::string_view type);

}  // namespace rowlift
