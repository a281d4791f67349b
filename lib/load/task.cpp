#include "load/task.h"

#include <algorithm>
#include <future>

#include "core/stall_watch.h"
#include "registry/registry.h"

namespace rowlift {

Connector::Connector(const TaskSpec& spec, Cancellation& cancellation)
    : spec_(spec),
      options_{.lock_timeout_seconds = spec.lock_timeout_seconds,
               .cancellation = &cancellation,
               .stall_watch = std::make_shared<StallWatch>(spec.stall_timeout_seconds)} {
  options_.connect_timeout_seconds =
      std::min(options_.connect_timeout_seconds, spec.stall_timeout_seconds);
}

ConnectOptions Connector::options_for(const Endpoint& endpoint) const {
  ConnectOptions options = options_;
  options.endpoint = endpoint;
  return options;
}

std::unique_ptr<Source> Connector::source() const {
  return engine_for(spec_.source.scheme).connect_source(options_for(spec_.source));
}

std::unique_ptr<Destination> Connector::destination() const {
  return engine_for(spec_.destination.scheme).connect_destination(options_for(spec_.destination));
}

std::unique_ptr<Source> Connector::destination_as_source() const {
  return engine_for(spec_.destination.scheme).connect_source(options_for(spec_.destination));
}

TaskIdentity with_suffix(TaskIdentity identity, const std::string& suffix) {
  identity.task += "/" + suffix;
  return identity;
}

TaskIdentity of_shard(const TaskIdentity& whole, Shard shard) {
  return with_suffix(whole, std::to_string(shard.index) + "/" + std::to_string(shard.count));
}

Task::Task(const TaskSpec& task_spec, Cancellation& cancellation, Sides sides)
    : spec(task_spec), connector(spec, cancellation) {
  std::future<void> source_side;
  if (sides == Sides::both) {
    source_side = std::async(std::launch::async, [&] {
      source = connector.source();
      source_info = source->describe(spec.selection);
    });
  }
  std::exception_ptr failure;
  try {
    destination = connector.destination();
    table = destination->describe(spec.destination_table);
  } catch (...) {
    failure = std::current_exception();
  }
  // When both sides fail it is always the source that is reported.
  if (source_side.valid()) source_side.get();
  if (failure) std::rethrow_exception(failure);
}

Task::Task(const TaskSpec& task_spec, const Task& peer)
    : spec(task_spec),
      connector(peer.connector),
      source(peer.source->sibling()),
      source_info(source->describe(spec.selection)),
      destination(peer.destination),
      table(destination->describe(spec.destination_table)) {}

PlanInput Task::plan_input() const {
  return {spec, source_info, table, *destination,
          source_info.database_id == destination->database_id()};
}

Plan Task::preflight(bool may_stay_in_database, const std::vector<TableName>& together) {
  const bool deletes = spec.load_mode == LoadMode::full_refresh || spec.delete_missing;
  // Only an indexed column can be referred to, and an update leaves the key's own alone.
  const bool may_cascade = !spec.primary_key_columns.empty() && table.indexes.size() > 1;
  std::vector<std::string> warnings;
  if (table.exists && table.unsupported.empty() && (deletes || may_cascade))
    warnings = destination->find_references(table, deletes);
  for (ForeignKey& key : table.inbound)
    key.loaded_together = std::ranges::find(together, key.child) != together.end();

  PlanInput input = plan_input();
  input.may_stay_in_database = may_stay_in_database;
  Plan plan = make_plan(input);
  plan.warnings.insert(plan.warnings.end(), warnings.begin(), warnings.end());
  if (!plan.creates) destination->check_access(plan.layout, access_for(spec, plan));
  if (!plan.creates && !plan.layout.slice.empty()) destination->check_slice(plan.layout);
  return plan;
}

TaskIdentity Task::identity(const std::string& run_id) const {
  TableName state_table = spec.state_table;
  if (state_table.schema.empty()) state_table.schema = table.name.schema;
  const TaskIdentity whole{spec.name, table.name, state_table, run_id};
  return spec.scope.shard ? of_shard(whole, *spec.scope.shard) : whole;
}

bool Task::needs_state_table() const {
  return spec.incremental_column || spec.loads_in_parts() ||
         destination->capabilities().locks_in_state_table;
}

}  // namespace rowlift
