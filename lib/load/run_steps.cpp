#include "load/run_steps.h"

#include "load/shards.h"

namespace rowlift {
namespace {

void run_statements(const std::string& key, const Names& statements, Transaction& transaction) {
  for (size_t at = 0; at < statements.size(); ++at) {
    try {
      transaction.execute(statements[at]);
    } catch (const Error& error) {
      const ErrorCode code = error.code();
      if (is_retryable(code)) throw;
      const bool keeps_code =
          code == ErrorCode::permission_denied || code == ErrorCode::commit_unknown;
      throw Error(
          keeps_code ? code : ErrorCode::query_failed,
          key + ", statement " + std::to_string(at + 1) + ": " + error.what(),
          keeps_code ? error.hint() : "Correct the statement. Its transaction was rolled back.");
    }
  }
}

}  // namespace

void prepare_destination(Task& task, Plan& plan, Report& report) {
  for (const std::string& warning : plan.warnings) report.warn(warning);
  Destination& destination = *task.destination;
  TableInfo& table = plan.layout.table;
  // Another shard may have added them by now, and an ALTER would wait for its whole load.
  const bool alters = !plan.added_columns.empty() &&
                      !contains_all(names_of(destination.describe(table.name).columns),
                                    names_of(plan.added_columns));
  if (alters) destination.check_history(plan.layout);
  if (task.needs_state_table()) destination.prepare_state_table(task.identity("").state_table);
  if (alters) destination.add_columns(table.name, plan.added_columns);
  table.columns.insert(table.columns.end(), plan.added_columns.begin(), plan.added_columns.end());
  if (task.spec.scope.shard) admit_shard(task, report);
}

void take_turn(const Task& task, const Plan& plan, Transaction& transaction, const Report& report) {
  const TaskSpec& spec = task.spec;
  const bool only_inserts = !plan.is_keyed() && !plan.creates && spec.pre_sql.empty() &&
                            spec.post_sql.empty() && spec.load_mode != LoadMode::full_refresh;
  transaction.take_turn(task.identity(report.run_id), only_inserts || spec.scope.shard);
  if (spec.scope.shard) refuse_fenced_shard(task, transaction);
}

std::optional<TaskPosition> find_position(const Task& task, const Plan& plan,
                                          Transaction& transaction, Report& report) {
  if (!task.spec.incremental_column) return {};
  const std::optional<TaskState> state = transaction.load_state(task.identity(report.run_id));
  if (state) report.watermark = {state->watermark, state->watermark};
  TaskPosition position(task, plan, state, [&transaction](const TablePart& part) {
    return transaction.is_empty(part);
  });
  for (const std::string& warning : position.warnings()) report.warn(warning);
  return position;
}

void refuse_doubling(const Task& task, const std::optional<TaskPosition>& position,
                     const TaskPosition::IsEmpty& is_empty) {
  if (position) return position->refuse_doubling();
  if (task.spec.load_mode != LoadMode::append || !task.spec.scope.full_reload ||
      !task.table.exists || is_empty(task.slice())) {
    return;
  }
  throw Error(ErrorCode::would_double_rows,
              "--full-reload would append the rows of " + task.table.name.display() + " again",
              "Use load_mode: full_refresh, or empty the table first.");
}

void run_pre_sql(const TaskSpec& spec, Transaction& transaction) {
  run_statements("pre_sql", spec.pre_sql, transaction);
}

Mode mode_of(const TaskSpec& spec, const Plan& plan, bool alone) {
  switch (spec.load_mode) {
    case LoadMode::full_refresh: return full_refresh(plan, alone);
    case LoadMode::append: return append();
    case LoadMode::upsert: return upsert();
    case LoadMode::incremental: return incremental(plan);
    case LoadMode::historical_upsert: return historical_upsert();
  }
  return {};
}

void sync_sequences(const TaskSpec& spec, const Plan& plan, Transaction& transaction,
                    Report& report) {
  if (!report.resumed && report.written.inserted + report.written.updated == 0) return;
  for (const std::string& warning : transaction.check_sequences(plan.layout, spec.sync_sequences))
    report.warn(warning);
}

void run_post_sql(const TaskSpec& spec, Transaction& transaction) {
  run_statements("post_sql", spec.post_sql, transaction);
}

}  // namespace rowlift
