#include "load/state.h"

#include "load/position.h"
#include "load/resumable.h"
#include "load/shards.h"
#include "load/source_identity.h"
#include "report/json_line.h"

namespace rowlift {
namespace {

// The task itself, then each of its shards.
std::vector<TaskIdentity> holders_of(const TaskIdentity& whole, const ShardLayout& layout) {
  std::vector<TaskIdentity> holders = {whole};
  for (int index = 0; index < layout.count; ++index)
    holders.push_back(of_shard(whole, {index, layout.count}));
  return holders;
}

// Also lifts the fence from earlier counts of shards, whose watermarks go.
void rewrite_state(const Task& task, const TaskIdentity& whole, Transaction& transaction,
                   const std::optional<std::string>& new_watermark) {
  const ShardLayout layout = ShardLayout::of(transaction.load_state(ShardLayout::identity(whole)));
  if (layout.count != 0) transaction.take_turn(whole, false);
  std::vector<std::pair<TaskIdentity, TaskState>> states;
  for (const TaskIdentity& holder : holders_of(whole, layout)) {
    if (new_watermark) {
      states.emplace_back(holder, TaskState{new_watermark, describe_source(task)});
    } else if (const auto old = transaction.load_state(holder);
               old && !has_no_watermark_column(*old)) {
      states.emplace_back(
          holder, with_checkpoint({old->watermark, describe_source(task)}, checkpoint_in(*old)));
    }
  }
  if (!layout.fenced.empty()) {
    transaction.forget_state(whole);
    transaction.save_state(ShardLayout::identity(whole), ShardLayout{layout.count}.state());
  }
  for (const auto& [holder, state] : states) transaction.save_state(holder, state);
}

void change_state(Task& task, const TaskIdentity& identity, StateAction action,
                  const std::string& value) {
  std::optional<std::string> watermark;
  if (action == StateAction::set) {
    watermark = checked_watermark(task, value, "the watermark");
    task.destination->prepare_state_table(identity.state_table);
  } else if (!task.destination->has_table(identity.state_table)) {
    return;
  }
  const std::unique_ptr<Transaction> transaction = task.destination->begin(whole_run_of(identity));
  transaction->lock_task(identity);
  transaction->lock_task(ShardLayout::identity(identity));
  if (action != StateAction::reset) {
    rewrite_state(task, identity, *transaction, watermark);
  } else {
    // Shards that are running hold a turn.
    if (transaction->load_state(ShardLayout::identity(identity)))
      transaction->take_turn(identity, false);
    transaction->forget_state(identity);
  }
  transaction->commit();
}

Json shown_state(const std::optional<TaskState>& state) {
  Json shown = {{"watermark", nullptr}, {"source", nullptr}, {"updated_at", nullptr}};
  if (!state) return shown;
  Json source = Json::parse(state->source, nullptr, false);
  if (source.contains("checkpoint")) {
    shown["checkpoint"] = source["checkpoint"];
    source.erase("checkpoint");
  }
  shown["watermark"] = or_null(state->watermark);
  shown["source"] = source.is_discarded() ? Json(state->source) : source;
  shown["updated_at"] = state->updated_at;
  return shown;
}

}  // namespace

bool keeps_state(const TaskSpec& spec) { return spec.incremental_column || spec.commit_every_rows; }

std::string manage_state(const TaskSpec& spec, StateAction action, const std::string& value,
                         Cancellation& cancellation) {
  const bool needs_source = action == StateAction::set || action == StateAction::adopt;
  const auto refuse = [] {
    throw Error(ErrorCode::usage, "the task has no incremental_column, and so no watermark",
                "Only tasks with an incremental_column, commit_every_rows or shards keep state.");
  };
  const bool may_be_sharded =
      spec.load_mode == LoadMode::upsert || spec.load_mode == LoadMode::historical_upsert;
  if (!spec.incremental_column && (action == StateAction::set || !may_be_sharded)) refuse();
  Task task(spec, cancellation, needs_source ? Task::Sides::both : Task::Sides::destination);
  Destination& destination = *task.destination;
  const TaskIdentity identity = task.identity(Report(spec.name).run_id);
  const auto stored_layout = [&] {
    return destination.peek_state(ShardLayout::identity(identity));
  };
  if (!keeps_state(spec) && !stored_layout()) refuse();
  if (action != StateAction::show) change_state(task, identity, action, value);

  Json shown = {{"task", spec.name}, {"destination", identity.table.display()}};
  shown.update(shown_state(destination.peek_state(identity)));
  const ShardLayout layout = ShardLayout::of(stored_layout());
  for (int index = 0; index < layout.count; ++index)
    shown["shards"].push_back(
        shown_state(destination.peek_state(of_shard(identity, {index, layout.count}))));
  return json_line(shown);
}

}  // namespace rowlift
