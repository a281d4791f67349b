#include "load/modes.h"

namespace rowlift {
namespace {

void clear_table(Load& load) {
  load.report.written.deleted =
      load.plan.creates ? std::nullopt : load.transaction.clear(load.slice(), load.plan.truncates);
}

// Readers wait for a TRUNCATE, so it comes as late as it can.
void clear_and_insert(Load& load) {
  load.insert([&] { clear_table(load); });
}

}  // namespace

Mode full_refresh(const Plan& plan, bool alone) {
  // Clearing a table that a foreign key points at would fail or cascade, so it goes by key.
  if (plan.reconciles) return upsert();
  if (alone || plan.layout.table.outbound.empty()) return {.write = clear_and_insert};
  return {.remove = clear_table, .write = append().write};
}

}  // namespace rowlift
