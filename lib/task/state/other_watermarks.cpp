#include "task/state/other_watermarks.h"

#include <algorithm>
#include <array>

#include "core/conversion.h"
#include "task/plan/column_names.h"
#include "task/state/source_identity.h"
#include "task/state/watermark.h"

namespace rowlift {
namespace {

// Damage to another task's state is for that task to report.
std::optional<StoredState> decode_if_sound(const std::optional<TaskState>& state) {
  try {
    return StoredState::decode(state);
  } catch (const Error&) {
    return {};
  }
}

// Whether a refresh by `task` replaces the rows of `other` with those of another source.
bool loses_rows(const Task& task, const StoredState& other) {
  const Json source = describe_source(task);
  const auto differs = [&](const char* part) {
    return source.value(part, Json()) != other.source.value(part, Json());
  };
  return (task.spec.destination.where.empty() || !differs("destination_where")) &&
         std::ranges::any_of(std::array{"server", "table", "query", "where"}, differs);
}

}  // namespace

bool is_overtaken(const Task& task, const Json& source,
                  const std::optional<std::string>& watermark) {
  const Type& type = task.source_info.columns[incremental_column(task.spec, task.source_info)].type;
  return std::ranges::any_of(task.table_watermarks, [&](const auto& entry) {
    if (entry.first == task.spec.name) return false;
    const std::optional<StoredState> other = decode_if_sound(std::get<TaskState>(entry.second));
    if (!other || other->source != source) return false;
    if (!watermark) return true;
    const std::string& reached = other->watermark.value();
    try {
      return Watermark::client_can_order(type)
                 ? Watermark::is_below(type, *watermark, Watermark::canonical(type, reached))
                 : reached != watermark;
    } catch (const BadValue&) {
      return false;
    }
  });
}

void overtake_watermarks(const Task& task, Transaction& transaction, const std::string& run_id) {
  for (const auto& entry : task.table_watermarks) {
    Identity holder = task.identity(run_id);
    // Only a refresh keeps other tasks out of the table, and speaks for all of its rows.
    if (entry.first != holder.task && !mode_of(task.spec).replaces()) continue;
    holder.task = entry.first;
    const std::optional<TaskState> old = task.destination->load_state(holder);
    std::optional<StoredState> state = decode_if_sound(old);
    if (!state) continue;
    if (mode_of(task.spec).replaces() && loses_rows(task, *state)) {
      // Its next run then reads every row, as after a backfill.
      *state = {.watermark = state->placed, .source = state->source, .placed = state->placed};
    } else if (state->overlap == Overlap::skip) {
      continue;
    }
    state->overlap = Overlap::skip;
    TaskState marked = state->encode();
    marked.version = old.value().version;
    transaction.save_state(holder, marked);
  }
}

}  // namespace rowlift
