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
  TableInfo& table = plan.write.table;
  // Another shard may have added them by now, and an ALTER would wait for its whole load.
  const bool alters = !plan.added_columns.empty() &&
                      !contains_all(names_of(destination.describe(table.name, {}).columns),
                                    names_of(plan.added_columns));
  if (alters) destination.check(plan.write, true);
  if (task.needs_state_table()) destination.apply(CreateStateTable{task.identity("").state_table});
  if (!task.spec.watermark.column || !plan.is_keyed())
    task.table_watermarks = destination.load_states(task.identity(""), true);
  if (alters) destination.apply(AddColumns{table.name, plan.added_columns});
  table.columns.insert(table.columns.end(), plan.added_columns.begin(), plan.added_columns.end());
  if (task.spec.scope.shard) admit_shard(task, report);
}

std::optional<TaskPosition> find_position(Task& task, Plan& plan, Report& report, bool reads_all) {
  if (!task.spec.watermark.column) return {};
  const std::optional<TaskState> state = task.destination->load_state(task.identity(report.run_id));
  if (state) report.watermark = {state->watermark, state->watermark};
  TaskPosition position(task, plan, state, reads_all);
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
    plan.write.stages = true;
}

void limit_repair(const Task& task, Plan& plan) {
  if (!task.spec.watermark.column) return;
  const WatermarkColumn column(task, plan);
  plan.request.filter = column.rows_in({}, {});
  const std::optional<std::string> watermark = lowest_watermark(task);
  if (!watermark && !plan.is_keyed()) {
    throw Error(ErrorCode::would_double_rows,
                "the task " + task.spec.name +
                    " has no key and no watermark, so its next run would insert the repaired rows "
                    "again",
                "Run the task first.");
  }
  // Of a key's several rows, one past the watermark may be in the table already, and must win.
  if (watermark && !plan.source_repeats_keys)
    plan.request.filter.end = Bound{column.position(), watermark};
}

void settle_comparison(const Task& task, const std::optional<TaskPosition>& position, Plan& plan) {
  if (!plan.comparison) return;
  if ((position && !position->reads_all()) ||
      (plan.comparison->is_required && task.destination->is_empty(task.slice()))) {
    return plan.comparison.reset();
  }
  // Its old rows may have to go before its parents' do, so they must be known by then.
  if (plan.write.clears() && !plan.write.is_alone) plan.write.stages = true;
}

void refuse_doubling(const Task& task, const std::optional<TaskPosition>& position) {
  if (position) return position->refuse_doubling();
  if (mode_of(task.spec).is_repeatable || !task.spec.scope.full_reload || !task.table.exists ||
      task.destination->is_empty(task.slice())) {
    return;
  }
  throw Error(ErrorCode::would_double_rows,
              "--full-reload would append the rows of " + task.table.name.display() + " again",
              "Use load_mode: full_refresh, or empty the table first.");
}

void run_pre_sql(const TaskSpec& spec, Transaction& transaction) {
  run_statements("pre_sql", spec.destination.pre_sql, spec, transaction);
}

void run_post_sql(const TaskSpec& spec, Transaction& transaction) {
  run_statements("post_sql", spec.destination.post_sql, spec, transaction);
}

}  // namespace rowlift
