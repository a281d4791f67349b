#include "pipeline/pipeline.h"

#include <algorithm>

#include "registry/pipeline_systems.h"
#include "registry/registry.h"

namespace rowlift {
namespace {

ConnectOptions options_for(const Endpoint& endpoint, Cancellation& cancellation) {
  return {.endpoint = endpoint, .cancellation = &cancellation};
}

// A pipeline into a table that it follows would feed on its own writes.
void refuse_loops(const PipelineSpec& spec, const std::vector<Route>& routes,
                  Cancellation& cancellation) {
  if (spec.source_kind != spec.sink_type) return;
  for (const Route& route : routes) {
    const TableName& name = route.layout.table.name;
    const auto follows_it = [&](const Route& other) { return other.source.name == name; };
    if (!route.layout.table.exists || std::ranges::none_of(routes, follows_it)) continue;
    const auto id_at = [&](const Endpoint& endpoint) {
      const Engine& engine = engine_for(endpoint.scheme);
      return engine.connect_destination(options_for(endpoint, cancellation))->describe(name).id;
    };
    if (id_at(spec.source) != id_at(spec.sink)) continue;
    throw Error(ErrorCode::same_table, "the target " + name.display() + " is a followed table",
                "Choose another target, or another sink.");
  }
}

}  // namespace

std::unique_ptr<ChangeSource> connect_source(const PipelineSpec& spec, Cancellation& cancellation) {
  return source_system(spec.source_kind)
      .connect(
          {options_for(spec.source, cancellation), spec.slot_name, spec.server_id, spec.broker});
}

std::unique_ptr<ChangeSink> connect_sink(const PipelineSpec& spec, Cancellation& cancellation) {
  return sink_system(spec.sink_type).connect({options_for(spec.sink, cancellation), spec.lake});
}

SourceTable describe_source(ChangeSource& source, const TableSpec& table,
                            const std::optional<TargetState>& state) {
  return source.describe_as(table.source,
                            {table.columns, !table.append && table.primary_key.empty(),
                             state ? state->position.definition : ""});
}

std::vector<TableName> resolve_targets(const PipelineSpec& spec, ChangeSink& sink) {
  std::vector<TableName> names;
  for (const TableSpec& table : spec.tables) {
    const TableName name = sink.describe(table.target).name;
    if (std::ranges::count(names, name) > 0) {
      throw Error(ErrorCode::same_table, "two tables have the target " + name.display(),
                  "Give each table a target of its own.");
    }
    names.push_back(name);
  }
  return names;
}

Pipeline::Pipeline(const PipelineSpec& spec, Cancellation& cancellation, Purpose purpose)
    : sink(connect_sink(spec, cancellation)), source(connect_source(spec, cancellation)) {
  const std::vector<TableName> targets = resolve_targets(spec, *sink);
  if (purpose != Purpose::inspect) sink->lock(targets);
  for (size_t at = 0; at < targets.size(); ++at) {
    const TableSpec& table = spec.tables[at];
    const std::optional<TargetState> state = sink->load_state(targets[at]);
    routes.push_back(plan_route(spec, table, describe_source(*source, table, state),
                                sink->describe(targets[at]), state, *sink,
                                purpose == Purpose::adopt));
  }
  refuse_loops(spec, routes, cancellation);
  if (purpose == Purpose::adopt) return;
  warn(source->check(requests()));
  for (const Route& route : routes) check(route);
}

std::vector<TableRequest> Pipeline::requests() const {
  std::vector<TableRequest> requests;
  requests.reserve(routes.size());
  for (const Route& route : routes) requests.push_back(route.request);
  return requests;
}

void Pipeline::check(const Route& route) {
  warn(sink->check(route.layout));
  for (size_t part = 0; part < route.layout.key.size(); ++part) {
    const ColumnInfo& to = route.layout.columns[route.layout.key[part]];
    const ColumnInfo& from =
        route.source.columns[position_of(route.source.columns, route.request.key[part]).value()];
    const bool folds = from.type.exact_equality && !to.type.exact_equality;
    if (!route.layout.table.made_by_pipeline && route.layout.table.exists &&
        (folds || !keeps_distinct(from.type, to.type))) {
      warnings.push_back(route.target_name() + "." + to.name +
                         " may take keys that differ at the source for one");
    }
  }
}

void Pipeline::warn(const std::vector<std::string>& more) {
  for (const std::string& warning : more) {
    if (!contains(warnings, warning)) warnings.push_back(warning);
  }
}

}  // namespace rowlift
