#include "connectors/kafka/sample.h"

#include <algorithm>
#include <set>

#include "connectors/kafka/pass.h"
#include "core/error.h"

namespace rowlift::kafka {
namespace {

constexpr int kMostSamples = 10'000;
constexpr auto kSamplingPatience = std::chrono::seconds(30);

// The key's fields, if it is a record and each of them is a column.
Names key_fields(const Datum& key, const TopicSchema& topic_schema) {
  Names names;
  if (!key.is_object()) return names;
  for (const Datum* at = key.first(); at != key.past(); at = at->past()) {
    const auto holds_it = [&](const MessageColumn& column) {
      return column.path.empty() ? column.name == at->name
                                 : column.path.size() == 1 && column.path.front() == at->name;
    };
    const auto column = std::ranges::find_if(topic_schema.columns, holds_it);
    if (column == topic_schema.columns.end()) return {};
    names.push_back(column->name);
  }
  return names;
}

}  // namespace

void sample_topic(const ChangeSourceOptions& options, const SchemaLookup& lookup,
                  const std::string& topic, bool needs_key, TopicSchema& topic_schema) {
  Consumer consumer(options);
  std::vector<Place> places;
  TopicOffsets oldest = edges_of(consumer, {topic}, Consumer::Edge::oldest);
  for (const int64_t offset : oldest[topic]) {
    places.push_back({topic, static_cast<int32_t>(places.size()), offset});
  }
  consumer.start(places);

  PayloadReader reader(broker_of(options).format, lookup);
  std::string lack = "it has no message yet";
  std::set<int32_t> ended;
  const auto deadline = std::chrono::steady_clock::now() + kSamplingPatience;
  for (int seen = 0; seen < kMostSamples && ended.size() < places.size();) {
    options.connect.cancellation->throw_if_requested();
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error(ErrorCode::connection_lost, "source: Kafka sends nothing of the topic " + topic,
                  "Check that each partition has a leader that can be reached from here.");
    }
    const Fetched message = consumer.fetch(std::chrono::milliseconds(100));
    if (message && message.is_end()) ended.insert(message.partition());
    if (!message || message.is_end()) continue;
    ++seen;
    try {
      if (topic_schema.columns.empty() && message.value()) {
        lack = "its messages carry no schema";
        if (const Schema* row = row_schema_of(reader.read(*message.value())))
          topic_schema.take_fields(*row, topic);
      }
      if (topic_schema.columns.empty()) continue;
      if (needs_key && message.key())
        topic_schema.key = key_fields(reader.read(*message.key()), topic_schema);
      if (!needs_key || !topic_schema.key.empty()) return;
    } catch (const Undecodable& fault) {
      lack = "the message at offset " + std::to_string(message.offset()) + " of partition " +
             std::to_string(message.partition()) + " cannot be decoded: " + fault.reason;
    }
  }
  if (!topic_schema.columns.empty()) return;
  throw Error(ErrorCode::source_not_ready,
              "the columns of the topic " + topic + " are not known, since " + lack,
              "Declare them, as in columns: {id: int64, name: string}; or check source.format.");
}

}  // namespace rowlift::kafka
