#include "task/state/stored_state.h"

namespace rowlift {
namespace {

std::optional<std::string> text_in(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<std::string>());
}

template <typename Item, typename Write>
Json array_of(const std::vector<Item>& items, Write write) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(write(item));
  return array;
}

template <typename Read>
auto items_in(const Json& array, Read read) {
  std::vector<decltype(read(array))> items;
  for (const Json& item : array) items.push_back(read(item));
  return items;
}

Json digest_json(const std::optional<RowsDigest>& digest) {
  return digest ? Json::array({digest->rows, digest->sum}) : Json(nullptr);
}

RowsDigest known_digest_in(const Json& digest) {
  return {digest.at(0).get<int64_t>(), digest.at(1).get<std::string>()};
}

std::optional<RowsDigest> digest_in(const Json& digest) {
  return digest.is_null() ? std::nullopt : std::optional(known_digest_in(digest));
}

Json column_json(const LoadedColumn& column) {
  Json json = {{"name", column.name},
               {"source", column.source},
               {"traits", column.traits},
               {"family", column.family},
               {"places", column.places}};
  if (!column.expression.written.empty()) json["expression"] = column.expression.written;
  if (!column.expression.digest.empty()) json["digest"] = column.expression.digest;
  if (!column.views.empty()) json["views"] = column.views;
  if (!column.labels.empty()) json["labels"] = column.labels;
  if (column.source_number != 0) json["source_number"] = column.source_number;
  if (column.number != 0) json["number"] = column.number;
  return json;
}

LoadedColumn column_in(const Json& json) {
  return {json.at("name").get<std::string>(),
          json.at("source").get<std::string>(),
          json.at("traits").get<std::string>(),
          {json.value("expression", ""), json.value("digest", "")},
          json.value("views", ""),
          json.value("labels", Names()),
          json.value("source_number", int64_t{0}),
          json.value("number", int64_t{0}),
          json.at("family").get<std::string>(),
          json.at("places").get<int>()};
}

[[noreturn]] void refuse_damaged(const std::string& part) {
  throw Error(ErrorCode::state_unreadable, "the task's " + part + " is damaged",
              "Start over with `rowlift state reset FILE`.");
}

Checkpoint checkpoint_in(const Json& json) {
  Checkpoint checkpoint{json.at("order").get<Names>(),
                        items_in(json.at("after"), text_in),
                        text_in(json.at("ceiling")),
                        json.at("reads_all").get<bool>(),
                        items_in(json.at("range"), text_in),
                        items_in(json.value("columns", Json::array()), column_in)};
  if (checkpoint.after.size() != checkpoint.order.size()) refuse_damaged("checkpoint");
  return checkpoint;
}

Json window_json(const LateWindow& window) {
  Json json = {{"ranges", array_of(window.ranges,
                                   [](const LateWindow::Range& range) {
                                     return Json{
                                         {range.takes_from ? "from" : "after", or_null(range.from)},
                                         {"digest", digest_json(range.digest)}};
                                   })},
               {"nulls", digest_json(window.nulls)},
               {"lookback", or_null(window.lookback)},
               {"pending", array_of(window.pending,
                                    [](const LateWindow::PendingStart& start) {
                                      return Json{{"from", start.from},
                                                  {"time", start.time},
                                                  {"transactions", start.transactions},
                                                  {"next_transaction", start.next_transaction},
                                                  {"saw_all", start.saw_all}};
                                    })},
               {"rejected", window.rejected}};
  if (const auto& first = window.first_row) {
    json["first_row"] = {{"value", first->value},
                         {"digest", digest_json(first->digest)},
                         {"form", first->digest_form},
                         {"storage", first->storage_id}};
  }
  return json;
}

LateWindow window_in(const Json& json) {
  LateWindow window;
  window.ranges = items_in(json.at("ranges"), [](const Json& range) {
    const bool takes_from = range.contains("from");
    return LateWindow::Range{text_in(range.at(takes_from ? "from" : "after")), takes_from,
                             digest_in(range.at("digest"))};
  });
  if (window.ranges.empty()) refuse_damaged("state");
  window.nulls = digest_in(json.at("nulls"));
  if (!json.at("lookback").is_null()) window.lookback = json.at("lookback").get<int64_t>();
  window.pending = items_in(json.at("pending"), [](const Json& start) {
    return LateWindow::PendingStart{
        start.at("from").get<std::string>(), start.at("time").get<int64_t>(),
        start.at("transactions").get<Names>(), start.at("next_transaction").get<int64_t>(),
        start.at("saw_all").get<bool>()};
  });
  window.rejected = json.at("rejected").get<Names>();
  if (json.contains("first_row")) {
    const Json& first = json.at("first_row");
    window.first_row = {first.at("value").get<std::string>(), known_digest_in(first.at("digest")),
                        first.at("form").get<std::string>(),
                        first.at("storage").get<std::string>()};
  }
  return window;
}

}  // namespace

Json checkpoint_json(const Checkpoint& checkpoint) {
  return {{"order", checkpoint.order},
          {"after", array_of(checkpoint.after, or_null<std::string>)},
          {"ceiling", or_null(checkpoint.ceiling)},
          {"reads_all", checkpoint.reads_all},
          {"range", array_of(checkpoint.range, or_null<std::string>)}};
}

StoredState StoredState::decode(const TaskState& state) {
  StoredState stored{.watermark = state.watermark, .has_expanded_sql = state.version < 3};
  try {
    const Json parts = Json::parse(state.source);
    if (!parts.is_object()) refuse_damaged("state");
    for (const auto& [key, value] : parts.items()) {
      if (key == "columns") {
        stored.columns = items_in(value, column_in);
      } else if (key == "checkpoint") {
        stored.checkpoint = checkpoint_in(value);
      } else if (key == "window") {
        stored.window = window_in(value);
      } else if (key == "placed") {
        stored.placed = text_in(value);
      } else if (key == "overlap") {
        stored.overlap = value == "skip" ? Overlap::skip : Overlap::refuse;
      } else {
        stored.source[key] = value;
      }
    }
  } catch (const Json::exception&) {
    refuse_damaged("state");
  }
  if (state.version == 2 && !stored.checkpoint) refuse_damaged("checkpoint");
  return stored;
}

std::optional<StoredState> StoredState::decode(const std::optional<TaskState>& state) {
  return state ? std::optional(decode(*state)) : std::nullopt;
}

TaskState StoredState::encode() const {
  Json parts = source;
  if (!columns.empty()) parts["columns"] = array_of(columns, column_json);
  if (checkpoint) {
    parts["checkpoint"] = checkpoint_json(*checkpoint);
    parts["checkpoint"]["columns"] = array_of(checkpoint->columns, column_json);
  }
  if (window) parts["window"] = window_json(*window);
  if (placed) parts["placed"] = *placed;
  if (overlap != Overlap::unchecked)
    parts["overlap"] = overlap == Overlap::skip ? "skip" : "refuse";
  return {watermark, json_line(parts)};
}

bool StoredState::has_no_watermark_column() const {
  return source.contains("column") && source.at("column").is_null();
}

}  // namespace rowlift
