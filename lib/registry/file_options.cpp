#include "registry/file_options.h"

#include "registry/pipeline_systems.h"
#include "registry/registry.h"

namespace rowlift {
namespace {

template <typename Entry>
std::vector<SystemInfo> described(std::span<const Entry> systems) {
  std::vector<SystemInfo> infos;
  for (const Entry& system : systems) {
    SystemInfo& info = infos.emplace_back(SystemInfo{std::string(system.name)});
    for (const std::string_view scheme : system.schemes) {
      info.schemes.push_back({.scheme = std::string(scheme), .check_uri = system.check_uri});
    }
  }
  return infos;
}

}  // namespace

LoadOptions file_options() {
  LoadOptions options{.sources = described(source_systems()), .sinks = described(sink_systems())};
  for (const Engine& engine : engines()) {
    options.schemes.push_back(
        {std::string(engine.scheme), engine.reads_in_parallel, engine.truncates, engine.check_uri});
  }
  return options;
}

}  // namespace rowlift
