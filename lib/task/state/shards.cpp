#include "task/state/shards.h"

#include <algorithm>

#include "core/calendar.h"
#include "report/json_line.h"
#include "task/plan/column_names.h"
#include "task/state/position.h"
#include "task/state/source_identity.h"
#include "task/state/watermark.h"

namespace rowlift {
namespace {

Identity whole_of(const Task& task, const std::string& run_id) {
  Identity whole = task.identity(run_id);
  whole.task = task.spec.name;
  return whole;
}

[[noreturn]] void refuse_old_count(const Task& task, const ShardLayout& layout) {
  const std::string count = std::to_string(task.spec.scope.shard.value().count);
  throw Error(
      ErrorCode::shard_fenced,
      "the task " + task.spec.name + " is no longer divided into " + count + " shards" +
          (layout.count == 0 ? "" : ", but into " + std::to_string(layout.count)),
      "Stop the old job. To go back to " + count + ", run `rowlift state adopt FILE` first.");
}

// Shards that start together all want this lock, and each holds it briefly.
std::unique_ptr<Transaction> lock_layout(const Task& task, const Identity& identity) {
  const int64_t deadline = timestamp_now() + task.spec.limits.lock_timeout_seconds * kSecond;
  for (;;) {
    try {
      return task.destination->begin({identity});
    } catch (const Error& error) {
      if (error.code() != ErrorCode::locked || timestamp_now() > deadline) throw;
    }
  }
}

// The state of each shard; before the first shards, that of the whole task. A shard that has yet to
// read every row has no watermark.
std::vector<StoredState> states_of(const Task& task, const Identity& whole, int count) {
  std::vector<StoredState> states;
  for (int index = 0; index < std::max(count, 1) && task.spec.watermark.column; ++index) {
    StoredState& kept = states.emplace_back();
    const auto state = StoredState::decode(
        task.destination->load_state(count == 0 ? whole : of_shard(whole, {index, count})));
    if (!state || state->has_no_watermark_column()) continue;
    require_same_source(task, *state);
    if (!state->checkpoint || !state->checkpoint->reads_all) kept = *state;
  }
  return states;
}

// A state that is behind all of `states`. Nothing where that is in doubt, since reading everything
// again is safe.
std::optional<StoredState> lowest_of(const Task& task, const std::vector<StoredState>& states) {
  if (states.empty()) return {};
  const size_t column = incremental_column(task.spec, task.source_info);
  const Type& type = task.source_info.columns[column].type;
  using Text = std::optional<std::string>;
  const auto lower = [&](const Text& left, const Text& right) -> Text {
    if (left == right) return left;
    if (!left || !right || !Watermark::client_can_order(type)) return {};
    return Watermark::is_below(type, *left, *right) ? left : right;
  };
  const StoredState& first = states.front();
  StoredState lowest{first.watermark, describe_source(task), first.columns};
  lowest.placed = first.placed;
  Text start = first.window ? first.window->ranges.front().from : Text();
  bool has_windows = true;
  for (const StoredState& state : states) {
    if (state.columns != lowest.columns) return {};
    lowest.watermark = lower(lowest.watermark, state.watermark);
    lowest.placed = lower(lowest.placed, state.placed);
    has_windows = has_windows && state.window;
    if (state.window) start = lower(start, state.window->ranges.front().from);
  }
  if (!lowest.watermark) return {};
  // The digests were of other shares of the rows, so the whole window is read again.
  if (has_windows) {
    lowest.window = {.ranges = {{start, !start || start != lowest.placed}},
                     .lookback = task.spec.watermark.late_seconds};
  }
  return lowest;
}

// Once one shard has refilled an emptied table, the others could no longer tell.
void notice_emptied_table(const Task& task, Transaction& transaction, const Identity& whole,
                          const ShardLayout& layout) {
  const std::vector<StoredState> states = states_of(task, whole, layout.count);
  const auto has_watermark = [](const StoredState& state) { return state.watermark.has_value(); };
  const OnDestinationReset policy = task.spec.watermark.on_destination_reset;
  const bool reloads = policy == OnDestinationReset::reload || task.spec.scope.full_reload;
  if ((policy == OnDestinationReset::resume && !reloads) || task.spec.scope.is_backfill() ||
      std::ranges::none_of(states, has_watermark) || !task.destination->is_empty(task.slice())) {
    return;
  }
  if (!reloads) {
    throw Error(ErrorCode::destination_reset,
                task.table.name.display() + " is empty, but the task has watermarks",
                "Run `rowlift state reset FILE` to load everything again, or set "
                "on_destination_reset to reload or continue.");
  }
  transaction.save_state(whole, {});
  transaction.save_state(ShardLayout::identity(whole), layout.state());
}

}  // namespace

ShardLayout ShardLayout::of(const std::optional<TaskState>& stored) {
  if (!stored) return {};
  try {
    const Json layout = Json::parse(stored->source);
    return {layout.at("shards").get<int>(), layout.at("fenced").get<std::vector<int>>()};
  } catch (const Json::exception&) {
    throw Error(ErrorCode::state_unreadable, "the record of the task's shards is damaged",
                "Start over with `rowlift state reset FILE`.");
  }
}

TaskState ShardLayout::state() const {
  return {std::nullopt, json_line({{"shards", count}, {"fenced", fenced}})};
}

void admit_shard(const Task& task, Report& report) {
  const int count = task.spec.scope.shard.value().count;
  const Identity whole = whole_of(task, report.run_id);
  const Identity identity = ShardLayout::identity(whole);
  const std::unique_ptr<Transaction> transaction = lock_layout(task, identity);
  ShardLayout layout = ShardLayout::of(task.destination->load_state(identity));
  if (std::ranges::count(layout.fenced, count) > 0) refuse_old_count(task, layout);
  if (layout.count != count) transaction->lock({whole, Lock::Scope::table});
  notice_emptied_table(task, *transaction, whole, layout);
  if (layout.count != count) {
    const auto lowest = lowest_of(task, states_of(task, whole, layout.count));
    for (int index = 0; lowest && index < count; ++index)
      transaction->save_state(of_shard(whole, {index, count}), lowest->encode());
    if (layout.count != 0) {
      layout.fenced.push_back(layout.count);
      report.warn("the task's " + std::to_string(layout.count) + " shards are fenced, and its " +
                  std::to_string(count) + " new ones start from " +
                  (lowest ? lowest->watermark.value_or("") : "the beginning"));
    }
    layout.count = count;
    transaction->save_state(identity, layout.state());
  }
  transaction->commit();
}

std::optional<std::string> lowest_watermark(const Task& task) {
  const Identity whole = whole_of(task, "");
  const ShardLayout layout =
      ShardLayout::of(task.destination->load_state(ShardLayout::identity(whole)));
  const std::optional<StoredState> lowest = lowest_of(task, states_of(task, whole, layout.count));
  if (!lowest) return {};
  return checked_watermark(task, lowest->watermark.value(), "the stored watermark");
}

void refuse_fenced_shard(const Task& task) {
  const ShardLayout layout =
      ShardLayout::of(task.destination->load_state(ShardLayout::identity(whole_of(task, ""))));
  if (layout.count != task.spec.scope.shard.value().count) refuse_old_count(task, layout);
}

}  // namespace rowlift
