#pragma once

#include <memory>
#include <optional>
#include <string>

#include "load/plan.h"

namespace rowlift {

// Makes a task's connections, with its timeouts. They stall together: one may rest while another
// works.
class Connector {
 public:
  // Both must outlive it.
  Connector(const TaskSpec& spec, Cancellation& cancellation);

  std::unique_ptr<Source> source() const;
  std::unique_ptr<Destination> destination() const;
  std::unique_ptr<Source> destination_as_source() const;

 private:
  ConnectOptions options_for(const Endpoint& endpoint) const;

  const TaskSpec& spec_;
  ConnectOptions options_;
};

// A task, connected, with both sides described. Nothing here writes.
struct Task {
  enum class Sides { both, destination };

  // `spec` and `cancellation` must outlive it.
  Task(const TaskSpec& spec, Cancellation& cancellation, Sides sides = Sides::both);

  // With the connections of `peer`, and so with its snapshot and its transaction.
  Task(const TaskSpec& spec, const Task& peer);

  // Runs every pre-flight check that needs no scan of the table.
  // `together` names the tables that the same transaction loads.
  Plan preflight(bool may_stay_in_database = true, const std::vector<TableName>& together = {});
  PlanInput plan_input() const;

  TaskIdentity identity(const std::string& run_id) const;  // A shard has one of its own.
  TablePart slice() const { return {table.name, spec.destination_where}; }
  bool needs_state_table() const;

  const TaskSpec& spec;
  Connector connector;
  std::unique_ptr<Source> source;
  SourceInfo source_info;
  std::shared_ptr<Destination> destination;
  TableInfo table;
};

// The name of some further state or lock of a task. No task's own name has a slash.
TaskIdentity with_suffix(TaskIdentity identity, const std::string& suffix);
TaskIdentity of_shard(const TaskIdentity& whole, Shard shard);

}  // namespace rowlift
