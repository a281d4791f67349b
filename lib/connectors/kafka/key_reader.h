#pragma once

#include <string>
#include <vector>

#include "config/system_reader.h"
#include "connectors/kafka/options.h"

namespace rowlift::config {

// Reads the keys that only a Kafka source takes.
class KafkaReader final : public SystemReader {
 public:
  using SystemReader::SystemReader;

  static std::vector<Key> source_keys();

  // Takes brokers with or without their scheme.
  void read_address(const std::string& section, std::span<const SchemeInfo> schemes,
                    Endpoint& endpoint) override;
  void read_options(PipelineSpec& spec) override;
  TableName read_source_name(const Settings& entry) override;
  void read_table(const Settings& entry, TableSpec& table) override;
  void check_write_mode(const Settings& entry, const TableSpec& table, Position at) override;

 private:
  using BrokerOptions = kafka::BrokerOptions;
  using MessageColumn = kafka::MessageColumn;

  static std::span<const Key> column_keys();

  void read_registry(BrokerOptions& options);
  kafka::BrokerTls read_tls();
  kafka::BrokerSasl read_sasl(const Endpoint& source);
  std::vector<MessageColumn> read_fields(const Node& map);
  MessageColumn read_column(const Node& node, Position key_at);
  Type read_type(const Value& name);
  void read_details(const Settings& settings, MessageColumn& column);
};

}  // namespace rowlift::config
