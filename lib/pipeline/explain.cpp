#include "core/text.h"
#include "pipeline/inspect.h"
#include "pipeline/pipeline.h"

namespace rowlift {
namespace {

std::string start_of(const Route& route) {
  if (route.position) return "resumes at " + text_of(route.position->change_id);
  if (!route.resync_cause.empty()) return "gets a new snapshot, since " + route.resync_cause;
  if (!route.pipeline.snapshot) return "starts with the next change";
  if (route.source.is_topic) return "starts with the oldest message";
  return route.plan.table.exists && !route.spec.append
             ? "starts with a snapshot, which replaces the target's rows"
             : "starts with a snapshot";
}

std::string explain(const Route& route, const Destination& sink) {
  const Names& key = route.request.key;
  std::string text = "\n" + route.source.name.display() + " -> " + route.target_name() + ": " +
                     route.spec.write_mode() + (key.empty() ? "" : " by (" + join(key) + ")") +
                     "; " + start_of(route) + "\n";
  std::vector<ColumnInfo> columns = route.source.columns;
  for (const ColumnInfo& column : metadata_columns(route.spec)) columns.push_back(column);
  for (const ColumnInfo& from : columns) {
    const std::optional<ColumnInfo> to = column_for(route, from, sink);
    text += "  " + from.name + " " + (from.type.name.empty() ? "(metadata)" : from.type.name) +
            " -> " + (to ? to->name + " " + to->type.name : "(computed by the target)");
    if (to && !position_of(route.plan.table.columns, to->name)) text += " (to be added)";
    text += "\n";
  }
  if (!route.alteration.empty()) text += sink.render(route.alteration) + "\n";
  return route.plan.table.exists ? text : text + sink.render(CreateTable{route.plan}) + "\n";
}

}  // namespace

std::string explain_pipeline(const PipelineSpec& spec, Cancellation& cancellation) {
  const Pipeline pipeline(spec, cancellation, Pipeline::Purpose::inspect);
  std::string text = "pipeline " + spec.name + ": " + spec.source_kind + " -> " + spec.sink_type +
                     ", " + spec.known_to_source_as + "\n";
  for (const Route& route : pipeline.routes) text += explain(route, *pipeline.sink);
  for (const std::string& warning : pipeline.warnings) text += "\nwarning: " + warning + "\n";
  return text;
}

std::string target_statements(const PipelineSpec& spec, Cancellation& cancellation) {
  const auto sink = connect_sink(spec, cancellation);
  const auto source = connect_source(spec, cancellation);
  std::string text;
  for (const TableSpec& table : spec.tables) {
    const Route route = plan_new_route(spec, table, describe_source(*source, table, {}),
                                       sink->describe(table.target, {}).name, *sink);
    text += sink->render(CreateTable{route.plan}) + "\n";
  }
  return text;
}

}  // namespace rowlift
