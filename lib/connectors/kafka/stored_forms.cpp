// What a Kafka source keeps in the sink: a position's token, and its definition.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "connectors/kafka/bookmark.h"
#include "connectors/kafka/topic_schema.h"
#include "core/error.h"
#include "core/json.h"
#include "core/text.h"

namespace rowlift::kafka {
namespace {

constexpr int kStoredVersion = 1;

template <typename Read>
auto read_stored(const std::string& text, Read read) {
  try {
    const auto stored = nlohmann::json::parse(text);
    if (stored.at("kafka") == kStoredVersion) return read(stored);
  } catch (const std::exception&) {
    throw Error(ErrorCode::state_unreadable,
                "the position that is stored in the sink is damaged, or is not one in Kafka",
                "Start afresh with `rowlift state reset`.");
  }
  throw Error(ErrorCode::state_unreadable,
              "a newer rowlift wrote the position that is stored in the sink", "Upgrade rowlift.");
}

}  // namespace

// It is made for every batch, so without a tree of JSON values. Partitions mostly have the same
// history, and refer to it by its place in a list.
std::string Bookmark::encode() const {
  std::vector<FieldHistory> histories;
  const std::string listed = join(partitions, ",", [&](const Partition& partition) {
    const auto place = std::ranges::find(histories, partition.history) - histories.begin();
    if (place == std::ssize(histories)) histories.push_back(partition.history);
    return "[" + std::to_string(partition.next) + "," + std::to_string(partition.last_offset) +
           "," + std::to_string(partition.last_timestamp) + "," + std::to_string(place) + "]";
  });
  const auto spelled = [](const FieldHistory& history) {
    return nlohmann::json{{"fields", history.fields}, {"units", history.units}}.dump();
  };
  return R"({"kafka":)" + std::to_string(kStoredVersion) + R"(,"cluster":)" + json_string(cluster) +
         R"(,"partitions":[)" + listed + R"(],"histories":[)" + join(histories, ",", spelled) +
         "]}";
}

Bookmark Bookmark::decode(const std::string& token) {
  return read_stored(token, [](const nlohmann::json& stored) {
    Bookmark bookmark{stored.at("cluster")};
    for (const auto& partition : stored.at("partitions")) {
      bookmark.partitions.push_back({partition.at(0), partition.at(1), partition.at(2)});
      if (!stored.contains("histories")) continue;
      const auto& history = stored.at("histories").at(partition.at(3).get<size_t>());
      history.at("fields").get_to(bookmark.partitions.back().history.fields);
      history.at("units").get_to(bookmark.partitions.back().history.units);
    }
    return bookmark;
  });
}

SourceTable TopicSchema::table(const TableName& topic) const {
  SourceTable table{.name = topic, .primary_key = key, .is_topic = true};
  nlohmann::json listed = nlohmann::json::array();
  for (const MessageColumn& column : columns) {
    table.columns.push_back({column.name, column.type});
    listed.push_back({{"name", column.name},
                      {"type", column.type.name},
                      {"path", column.path},
                      {"required", column.required},
                      {"unit", column.unit},
                      {"former_path", column.former_path}});
  }
  table.definition = nlohmann::json{
      {"kafka", kStoredVersion},
      {"columns", listed},
      {"key", key},
      {"open", is_open}}.dump();
  return table;
}

TopicSchema TopicSchema::decode(const std::string& definition) {
  return read_stored(definition, [](const nlohmann::json& stored) {
    TopicSchema topic_schema{.key = stored.at("key").get<Names>(), .is_open = stored.at("open")};
    for (const auto& column : stored.at("columns")) {
      topic_schema.columns.push_back(
          {column.at("name"), message_type(column.at("type").get<std::string>()).value(),
           column.at("path").get<Names>(), column.at("required"), column.at("unit").get<TimeUnit>(),
           column.value("former_path", Names())});
    }
    return topic_schema;
  });
}

}  // namespace rowlift::kafka
