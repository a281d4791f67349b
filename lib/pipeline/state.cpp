#include "pipeline/inspect.h"
#include "pipeline/pipeline.h"
#include "report/json_line.h"

namespace rowlift {
namespace {

std::string positions_in(const PipelineSpec& spec, ChangeSink& sink) {
  Json tables = Json::array();
  const std::vector<TableName> targets = resolve_targets(spec, sink);
  for (size_t at = 0; at < targets.size(); ++at) {
    const std::optional<TargetState> state = sink.load_state(targets[at]);
    tables.push_back(
        {{"source", spec.tables[at].source.display()},
         {"target", targets[at].display()},
         {"position", state ? Json(text_of(state->position.change_id)) : Json(nullptr)}});
  }
  return json_line({{"pipeline", spec.name}, {"tables", tables}});
}

}  // namespace

std::string show_positions(const PipelineSpec& spec, Cancellation& cancellation) {
  return positions_in(spec, *connect_sink(spec, cancellation));
}

std::string reset_positions(const PipelineSpec& spec, Cancellation& cancellation) {
  const auto sink = connect_sink(spec, cancellation);
  const auto source = connect_source(spec, cancellation);
  const std::vector<TableName> targets = resolve_targets(spec, *sink);
  sink->lock(targets);
  source->detach();
  for (const TableName& target : targets) sink->forget_state(target);
  return positions_in(spec, *sink);
}

std::string adopt_positions(const PipelineSpec& spec, Cancellation& cancellation) {
  const Pipeline pipeline(spec, cancellation, Pipeline::Purpose::adopt);
  std::vector<std::unique_ptr<Target>> targets;
  std::vector<TargetCommit> commits;
  for (const Route& route : pipeline.routes) {
    if (!route.position) continue;
    targets.push_back(pipeline.sink->open(route.layout));
    commits.push_back({targets.back().get(), {*route.position, route.origin.encode()}});
  }
  if (!commits.empty()) pipeline.sink->commit(commits);
  return positions_in(spec, *pipeline.sink);
}

}  // namespace rowlift
