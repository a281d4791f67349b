#include "registry/pipeline_systems.h"

#include "binlog/source.h"
#include "clickhouse/sink.h"
#include "iceberg/sink.h"
#include "mysql/address.h"
#include "mysql/sink.h"
#include "postgres/change_source.h"
#include "postgres/sink.h"
#include "postgres/uri.h"

#ifdef ROWLIFT_KAFKA
#include "kafka/source.h"
#endif

namespace rowlift {
namespace {

template <typename Entry>
const Entry& find(std::span<const Entry> systems, std::string_view name) {
  for (const Entry& system : systems) {
    if (system.name == name) return system;
  }
  throw Error(ErrorCode::unsupported_engine, "pipelines do not support " + std::string(name),
              "`rowlift validate` lists the choices.");
}

template <auto connect>
std::unique_ptr<ChangeSink> to_database(const SinkOptions& options) {
  return connect(options.connect);
}

}  // namespace

std::span<const SourceSystem> source_systems() {
  static const std::vector<SourceSystem> systems = {
      {"postgres",
       {"postgres", "postgresql"},
       postgres::check_uri,
       postgres::connect_change_source},
      {"mysql", {"mysql", "mariadb"}, mysql::check_uri, binlog::connect_change_source},
#ifdef ROWLIFT_KAFKA
      {"kafka", {"kafka"}, kafka::check_uri, kafka::connect_change_source},
#endif
  };
  return systems;
}

std::span<const SinkSystem> sink_systems() {
  static const std::vector<SinkSystem> systems = {
      {"postgres",
       {"postgres", "postgresql"},
       postgres::check_uri,
       to_database<postgres::connect_sink>},
      {"mysql", {"mysql", "mariadb"}, mysql::check_uri, to_database<mysql::connect_sink>},
      {"clickhouse",
       {"http", "https"},
       clickhouse::check_uri,
       to_database<clickhouse::connect_sink>},
      {"iceberg+rest", {"http", "https"}, iceberg::check_uri, iceberg::connect_sink},
  };
  return systems;
}

const SourceSystem& source_system(std::string_view kind) { return find(source_systems(), kind); }
const SinkSystem& sink_system(std::string_view type) { return find(sink_systems(), type); }

}  // namespace rowlift
