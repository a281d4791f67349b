#include "../../config/pipeline_folder.h"
#include "connectors/kafka/options.h"

namespace rowlift::kafka {
namespace {

using Catch::Contains;

const std::string kBrokers = "kind: kafka, uri: 'a:9092,b:9092', partitionedByPrimaryKey: true";

TEST_CASE_METHOD(PipelineFolder, "a Kafka source takes its keys", "[config][pipeline][kafka]") {
  write("secret", "hunter2\n");
  const PipelineSpec spec = valid(pipeline(
      "columns: {id: Int64, at: {type: timestamp, from: a.b, unit: ms, required: true}, "
      "tags: {map: {key: string, value: {list: {struct: {n: int32}}}}}}",
      kBrokers +
          ", passwordFile: secret, kafka: {tls: {}, sasl: {mechanism: plain, username: u}}"));

  CHECK(spec.source.uri == "kafka://a:9092,b:9092");
  const auto broker = std::any_cast<BrokerOptions>(spec.source_options);
  CHECK(broker.group == spec.reader_name);
  CHECK(broker.tls.value().verifies);
  CHECK(broker.sasl.value().password == "hunter2");
  CHECK(spec.tables.at(0).source == TableName{"", "shop.orders"});
  const auto columns = std::any_cast<std::vector<MessageColumn>>(spec.tables.at(0).source_options);
  CHECK(columns.at(0).type.name == "int64");
  CHECK(columns.at(1).path == std::vector<std::string>{"a", "b"});
  CHECK(columns.at(1).unit == TimeUnit::millis);
  CHECK(columns.at(2).type.kind == Kind::json);
  CHECK(valid(pipeline("writeMode: append, onDelete: skip", "uri: 'kafka://a', format: raw"))
            .source_kind == "kafka");
}

TEST_CASE_METHOD(PipelineFolder, "each slip about Kafka is one problem",
                 "[config][pipeline][kafka]") {
  const auto with = [](const std::string& keys) { return pipeline("", kBrokers + ", " + keys); };
  const auto columns = [](const std::string& map) { return pipeline("columns: " + map, kBrokers); };
  const auto [yaml, expected] = GENERATE_COPY(table<std::string, std::string>({
      {pipeline("writeMode: append", kBrokers), "before-image"},
      {pipeline("", "kind: kafka, uri: a"), "partitionedByPrimaryKey"},
      {with("format: raw"), "append-only"},
      {with("format: avro"), "source.schemaRegistry is missing"},
      {with("format: avro, schemaRegistry: 'registry:8081'"), "not an HTTP address"},
      {with("schemaRegistry: 'http://r'"), "not used with source.format: debezium"},
      {with("rejectsFile: r.jsonl"), "not used with source.onDecodeError: fail"},
      {with("bootstrapServers: a"), "source.uri instead"},
      {with("password: p"), "source.kafka.sasl"},
      {with("kafka: {sasl: {mechanism: gssapi, username: u, password: p}}"), "scram-sha-256"},
      {with("kafka: {sasl: {mechanism: plain, username: u}}"), "password is missing"},
      {with("kafka: {tls: {ca: missing.pem}}"), "source.kafka.tls.ca"},
      {with("kafka: {tls: {key: nightly.yaml}}"), "source.kafka.tls.cert is missing"},
      {columns("[id]"), "a map of names to types"},
      {columns("{id: bigint}"), "unknown type 'bigint'"},
      {columns("{price: decimal(12,2)}"), "in quotes"},
      {columns("{price: 'decimal(2,12)'}"), "unknown type"},
      {columns("{id: int32, ID: int32}"), "two columns"},
      {columns("{id: {from: a}}"), "exactly one of"},
      {columns("{id: {list: {struct: {a: text}}}}"), "unknown type 'text'"},
      {columns("{id: {type: int32, from: a..b}}"), "empty step"},
      {columns("{id: {type: int32, unit: ms}}"), "only for time"},
      {pipeline("columns: {id: int32}"), "it is for Kafka"},
      {pipeline("metadata: [{from: shard, as: s}]"), "only a topic's messages have"},
      {pipeline("", kSource + ", groupId: g"), "it is for Kafka"},
  }));

  CHECK_THAT(only_problem(yaml), Contains(expected));
}

}  // namespace
}  // namespace rowlift::kafka
