#include "connectors/sql/change_transaction.h"

#include <algorithm>

#include "connectors/sql/change_write.h"
#include "core/failure_point.h"

namespace rowlift::sql {

ChangeTransaction::ChangeTransaction(SqlDestination& into, const std::vector<Identity>& writers)
    : destination(into) {
  for (const Identity& writer : writers) {
    if (destination.lock_target(writer.table)) continue;
    throw Error(ErrorCode::locked, "another pipeline is writing to " + writer.table.display(),
                "Stop it first. Its lock goes when its connection does.");
  }
}

std::unique_ptr<TableWrite> ChangeTransaction::open(const WritePlan& plan, RejectSink /*reject*/) {
  auto write = std::make_unique<ChangeWrite>(*this, plan);
  writes_.push_back(write.get());
  return write;
}

void ChangeTransaction::save_state(const Identity& identity, const std::optional<State>& state) {
  if (!state) return PositionTable(destination, identity.table).forget();
  (*std::ranges::find(writes_, identity.table, &ChangeWrite::name))
      ->save(std::get<TargetState>(*state));
}

void ChangeTransaction::commit() {
  if (!std::exchange(has_begun_, false)) return;
  reach_failure_point("positions_saved");
  destination.session().execute("COMMIT");
  gathered_bytes_ = 0;
  std::ranges::for_each(writes_, &ChangeWrite::committed);
}

void ChangeTransaction::begin() {
  if (!std::exchange(has_begun_, true)) destination.session().execute("BEGIN");
}

bool ChangeTransaction::roll_back() {
  if (has_begun_) destination.session().execute("ROLLBACK");
  return std::exchange(has_begun_, false);
}

void ChangeTransaction::note_gathered(size_t bytes) {
  constexpr size_t kMostBytes = size_t{16} << 20;  // For all tables together.
  gathered_bytes_ += bytes;
  if (gathered_bytes_ < kMostBytes) return;
  std::ranges::for_each(writes_, &ChangeWrite::flush);
  gathered_bytes_ = 0;
}

bool ChangeTransaction::awaits_snapshot(const TableName& name) const {
  return std::ranges::any_of(writes_, [&](const ChangeWrite* write) {
    return write->name() == name && !write->has_position();
  });
}

}  // namespace rowlift::sql
