#include "connectors/registry/registry.h"

#include <algorithm>

#include "connectors/clickhouse/system.h"
#include "connectors/iceberg/system.h"
#include "connectors/mysql/system.h"
#include "connectors/postgres/system.h"

#ifdef ROWLIFT_KAFKA
#include "connectors/kafka/system.h"
#endif

namespace rowlift {
namespace {

// A scheme that several take stands for the first of them.
const std::vector<System>& systems() {
  static const std::vector<System> all = {
      postgres::system(), mysql::system(), iceberg::system(), clickhouse::system(),
#ifdef ROWLIFT_KAFKA
      kafka::system(),
#endif
  };
  return all;
}

const System& system_called(std::string_view name, SystemInfo System::*role) {
  for (const System& system : systems()) {
    if ((system.*role).name == name) return system;
  }
  throw Error(ErrorCode::unsupported_engine, "pipelines do not support " + std::string(name),
              "`rowlift validate` lists the choices.");
}

}  // namespace

LoadOptions file_options() {
  LoadOptions options;
  for (const System& system : systems()) {
    std::ranges::copy(system.schemes, std::back_inserter(options.schemes));
    if (system.connect_change_source != nullptr) options.sources.push_back(system.as_source);
    if (!system.as_sink.name.empty()) options.sinks.push_back(system.as_sink);
  }
  return options;
}

const System& system_for(std::string_view scheme) {
  for (const System& system : systems()) {
    if (std::ranges::count(system.schemes, scheme, &SchemeInfo::scheme) > 0) return system;
  }
  throw Error(ErrorCode::unsupported_engine, "no engine has the scheme " + std::string(scheme),
              "Use a PostgreSQL or MySQL URI.");
}

const SchemeInfo& scheme_info(std::string_view scheme) {
  return *std::ranges::find(system_for(scheme).schemes, scheme, &SchemeInfo::scheme);
}

const System& source_system(std::string_view kind) {
  return system_called(kind, &System::as_source);
}
const System& sink_system(std::string_view type) { return system_called(type, &System::as_sink); }

}  // namespace rowlift
