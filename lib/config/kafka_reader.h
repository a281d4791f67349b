#pragma once

#include <string>
#include <vector>

#include "config/spec_reader.h"

namespace rowlift::config {

// Reads the keys that only a Kafka source takes, and refuses them for any other.
class KafkaReader : SpecReader {
 public:
  // `source_kind` is empty if it could not be told.
  KafkaReader(const SpecReader& reader, std::string source_kind)
      : SpecReader(reader), source_kind_(std::move(source_kind)) {}

  // Takes brokers with or without their scheme.
  void read_brokers(const SchemeInfo& scheme, Endpoint& endpoint);
  // `spec` has its source, and the settings that every source takes.
  void read_options(PipelineSpec& spec);
  TableName read_topic(const Settings& table);
  std::vector<MessageColumn> read_columns(const Settings& table);

  static std::vector<Key> source_keys();
  static std::span<const Key> column_keys();

 private:
  // Whether the source takes `key`, which is a problem if it is written and the source does not.
  bool takes(const Settings& settings, std::string_view key);
  void read_registry(BrokerOptions& options);
  BrokerTls read_tls();
  BrokerSasl read_sasl(const Endpoint& source);
  std::vector<MessageColumn> read_fields(const Node& map);
  MessageColumn read_column(const Node& node, Position key_at);
  Type read_type(const Value& name);
  void read_details(const Settings& settings, MessageColumn& column);

  std::string source_kind_;
};

}  // namespace rowlift::config
