#include "task/write/steps.h"

namespace rowlift {
namespace {

void clear_table(Load& load) {
  if (load.old_rows) load.old_rows->save();
  load.report.written.deleted =
      load.plan.creates ? std::nullopt : load.transaction.clear(load.slice(), load.plan.truncates);
  if (!load.plan.layout.table.filters_rows || load.transaction.is_empty(load.slice())) return;
  throw Error(ErrorCode::permission_denied,
              "row-level security keeps the user from deleting some rows of " +
                  load.plan.layout.table.name.display(),
              "Let that user delete every row that it may select.");
}

// A fault that strikes every row, such as a new check, must not empty the table.
void require_a_row(Load& load) {
  const Report& report = load.report;
  if (report.rows_read == 0 || report.rows_failed < report.rows_read) return;
  if (!load.transaction.is_empty(load.slice())) return;
  throw Error(ErrorCode::too_many_failed_rows,
              "every row that was read was rejected, so the refresh would leave " +
                  load.spec.destination.table.display() + " empty",
              "Correct the rows in " + report.rejects_file.value_or("the rejects file") +
                  ", or change the destination. Nothing was changed.");
}

void restore_spared(Load& load) {
  if (!load.old_rows || load.report.rows_failed == 0) return;
  load.old_rows->restore();
  require_a_row(load);
}

// Readers wait for a TRUNCATE, so it comes as late as it can.
void clear_and_insert(Load& load) {
  load.insert([&] { clear_table(load); });
  restore_spared(load);
}

void insert_into_cleared(Load& load) {
  load.insert();
  restore_spared(load);
}

void finish_reconciling(Load& load) {
  merge_steps().remove_rest(load);
  if (load.report.written.deleted > 0) require_a_row(load);
}

}  // namespace

WriteSteps replace_steps(const Plan& plan, bool alone) {
  // Clearing a table that a foreign key points at would fail or cascade, so it goes by key.
  if (plan.reconciles) return {merge_steps().remove, merge_steps().write, finish_reconciling};
  if (alone || plan.layout.table.outbound.empty()) return {.write = clear_and_insert};
  return {.remove = clear_table, .write = insert_into_cleared};
}

}  // namespace rowlift
