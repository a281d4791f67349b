// What a Kafka source keeps in the sink: a position's token, and its definition.
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/json.h"
#include "core/text.h"
#include "kafka/bookmark.h"
#include "kafka/shape.h"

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

// It is made for every batch, so without a tree of JSON values.
std::string Bookmark::encode() const {
  const auto triple = [](const Partition& partition) {
    return "[" + std::to_string(partition.next) + "," + std::to_string(partition.last_offset) +
           "," + std::to_string(partition.last_timestamp) + "]";
  };
  return R"({"kafka":)" + std::to_string(kStoredVersion) + R"(,"cluster":)" + json_string(cluster) +
         R"(,"partitions":[)" + join(partitions, ",", triple) + "]}";
}

Bookmark Bookmark::decode(const std::string& token) {
  return read_stored(token, [](const nlohmann::json& stored) {
    Bookmark bookmark{stored.at("cluster")};
    for (const auto& partition : stored.at("partitions")) {
      bookmark.partitions.push_back({partition.at(0), partition.at(1), partition.at(2)});
    }
    return bookmark;
  });
}

SourceTable TopicShape::table(const TableName& topic) const {
  SourceTable table{.name = topic, .primary_key = key, .is_topic = true};
  nlohmann::json listed = nlohmann::json::array();
  for (const MessageColumn& column : columns) {
    table.columns.push_back({column.name, column.type});
    listed.push_back({{"name", column.name},
                      {"type", column.type.name},
                      {"path", column.path},
                      {"required", column.required},
                      {"unit", column.unit}});
  }
  table.definition = nlohmann::json{
      {"kafka", kStoredVersion},
      {"columns", listed},
      {"key", key},
      {"open", is_open}}.dump();
  return table;
}

TopicShape TopicShape::decode(const std::string& definition) {
  return read_stored(definition, [](const nlohmann::json& stored) {
    TopicShape shape{.key = stored.at("key").get<Names>(), .is_open = stored.at("open")};
    for (const auto& column : stored.at("columns")) {
      shape.columns.push_back({column.at("name"),
                               message_type(column.at("type").get<std::string>()).value(),
                               column.at("path").get<Names>(), column.at("required"),
                               column.at("unit").get<TimeUnit>()});
    }
    return shape;
  });
}

}  // namespace rowlift::kafka
