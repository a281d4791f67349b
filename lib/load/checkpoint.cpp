#include "load/checkpoint.h"

#include "report/json_line.h"

namespace rowlift {
namespace {

Json json_of(const TextRow& row) {
  Json values = Json::array();
  for (const auto& value : row) values.push_back(or_null(value));
  return values;
}

std::optional<std::string> text_in(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<std::string>());
}

TextRow row_in(const Json& values) {
  TextRow row;
  for (const Json& value : values) row.push_back(text_in(value));
  return row;
}

}  // namespace

std::optional<Checkpoint> checkpoint_in(const TaskState& state) {
  if (!state.has_checkpoint) return {};
  try {
    const Json stored = Json::parse(state.source).at("checkpoint");
    Checkpoint checkpoint{stored.at("order").get<Names>(), row_in(stored.at("after")),
                          text_in(stored.at("ceiling")), stored.at("reads_all").get<bool>(),
                          row_in(stored.at("range"))};
    if (checkpoint.after.size() == checkpoint.order.size()) return checkpoint;
  } catch (const Json::exception&) {
    // Reported below.
  }
  throw Error(ErrorCode::state_unreadable, "the task's checkpoint is damaged",
              "Start over with `rowlift state reset FILE`.");
}

TaskState with_checkpoint(TaskState state, const std::optional<Checkpoint>& checkpoint) {
  state.has_checkpoint = checkpoint.has_value();
  if (!checkpoint) return state;
  Json source = Json::parse(state.source);
  source["checkpoint"] = {{"order", checkpoint->order},
                          {"after", json_of(checkpoint->after)},
                          {"ceiling", or_null(checkpoint->ceiling)},
                          {"reads_all", checkpoint->reads_all},
                          {"range", json_of(checkpoint->range)}};
  state.source = json_line(source);
  return state;
}

}  // namespace rowlift
