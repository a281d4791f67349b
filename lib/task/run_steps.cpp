#include "task/run_steps.h"

#include "task/state/shards.h"

namespace rowlift {
namespace {

void run_statements(const std::string& key, const Names& statements, const TaskSpec& spec,
                    Transaction& transaction) {
  for (size_t at = 0; at < statements.size(); ++at) {
    try {
      transaction.execute(statements[at], spec.source.selection.timezone);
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
  if (!task.spec.watermark.column || !plan.is_keyed())
    task.table_watermarks = destination.peek_watermarks(task.identity(""));
  if (alters) destination.add_columns(table.name, plan.added_columns);
  table.columns.insert(table.columns.end(), plan.added_columns.begin(), plan.added_columns.end());
  if (task.spec.scope.shard) admit_shard(task, report);
}

void take_turn(const Task& task, const Plan& plan, Transaction& transaction, const Report& report) {
  const TaskSpec& spec = task.spec;
  const bool only_inserts = !plan.is_keyed() && !plan.creates && spec.destination.pre_sql.empty() &&
                            spec.destination.post_sql.empty() && !plan.mode.replaces();
  transaction.take_turn(task.identity(report.run_id), only_inserts || spec.scope.shard);
  task.hold_table(plan, transaction);
  if (spec.scope.shard) refuse_fenced_shard(task, transaction);
}

std::optional<TaskPosition> find_position(Task& task, Plan& plan, Transaction& transaction,
                                          Report& report, bool reads_all) {
  if (!task.spec.watermark.column) return {};
  const std::optional<TaskState> state = transaction.load_state(task.identity(report.run_id));
  if (state) report.watermark = {state->watermark, state->watermark};
  TaskPosition position(
      task, plan, state,
      [&transaction](const TablePart& part) { return transaction.is_empty(part); }, reads_all);
  for (const std::string& warning : position.warnings()) report.warn(warning);
  plan_refill(position.changes(), plan);
  position.watch_transactions();
  return position;
}

void stage_if_rows_may_meet(TaskPosition& position, Plan& plan) {
  const LateRows* late = position.late_rows();
  // A refused row is remembered by its text, which only the stage spells the same in every run.
  const bool may_meet_rejects =
      late != nullptr && position.column().task().spec.errors.skip_bad_rows;
  if (position.overlap() != Overlap::unchecked || (late != nullptr && late->filter()) ||
      may_meet_rejects)
    plan.stages = true;
}

void refuse_doubling(const Task& task, const std::optional<TaskPosition>& position,
                     const TaskPosition::IsEmpty& is_empty) {
  if (position) return position->refuse_doubling();
  if (mode_of(task.spec).is_repeatable || !task.spec.scope.full_reload || !task.table.exists ||
      is_empty(task.slice())) {
    return;
  }
  throw Error(ErrorCode::would_double_rows,
              "--full-reload would append the rows of " + task.table.name.display() + " again",
              "Use load_mode: full_refresh, or empty the table first.");
}

void run_pre_sql(const TaskSpec& spec, Transaction& transaction) {
  run_statements("pre_sql", spec.destination.pre_sql, spec, transaction);
}

void sync_sequences(const TaskSpec& spec, const Plan& plan, Transaction& transaction,
                    Report& report) {
  if (!report.resumed && report.written.inserted + report.written.updated == 0) return;
  for (const std::string& warning :
       transaction.check_sequences(plan.layout, spec.destination.sync_sequences))
    report.warn(warning);
}

void run_post_sql(const TaskSpec& spec, Transaction& transaction) {
  run_statements("post_sql", spec.destination.post_sql, spec, transaction);
}

}  // namespace rowlift
