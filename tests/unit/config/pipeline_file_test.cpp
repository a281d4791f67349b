#include "task_folder.h"

namespace rowlift {
namespace {

using Catch::Contains;

struct PipelineFolder : TaskFolder {
  PipelineFolder() {
    options.sources = {
        {"postgres", {{"postgres"}}}, {"mysql", {{"mysql"}}}, {"kafka", {{"kafka"}}}};
    options.sinks = {{"postgres", {{"postgres"}}}, {"clickhouse", {{"http"}}}};
  }

  static std::string pipeline(const std::string& table = "",
                              const std::string& source = "uri: 'postgres://etl@db/shop'",
                              const std::string& sink = "uri: 'postgres://etl@dwh/raw'") {
    return "pipeline: Orders-Audit\nsource: {" + source + "}\nsink: {" + sink +
           "}\ntables:\n  - {source: shop.orders, target: copy, " + table + "}\n";
  }

  PipelineSpec valid(const std::string& yaml) const {
    REQUIRE(problems(yaml) == "");
    return load(yaml).pipeline.value();
  }
};

const std::string kSource = "uri: 'postgres://etl@db/shop'";

TEST_CASE_METHOD(PipelineFolder, "a pipeline file takes its defaults", "[config][pipeline]") {
  write("secret", "hunter2\n");
  const PipelineSpec spec = valid(pipeline(
      "onDelete: skip, metadata: [{from: phase, as: _phase}]", kSource + ", passwordFile: secret",
      "type: clickhouse, uri: 'http://dwh', namespace: raw, defaults: {writeMode: append}"));

  CHECK(spec.source_kind == "postgres");
  CHECK(spec.source.password == "hunter2");
  CHECK(spec.tables.at(0).target.display() == "raw.copy");
  CHECK(spec.tables.at(0).append);
  CHECK(spec.tables.at(0).metadata.at(0).from == Metadata::phase);
  CHECK(spec.warnings.empty());
}

TEST_CASE_METHOD(PipelineFolder, "the slot follows the name and the sink", "[config][pipeline]") {
  const auto slot_for = [&](const std::string& uri) {
    return valid(pipeline("", kSource, "uri: '" + uri + "'")).slot_name;
  };

  CHECK_THAT(slot_for("postgres://etl@dwh/raw"), Catch::StartsWith("rowlift_orders_audit_"));
  CHECK(slot_for("postgres://etl@dwh/raw") != slot_for("postgres://etl@staging/raw"));
  CHECK(slot_for("postgres://etl@dwh/raw") == slot_for("postgres://new@dwh/raw?sslmode=require"));
}

TEST_CASE_METHOD(PipelineFolder, "a write mode that hides deletes warns", "[config][pipeline]") {
  CHECK_THAT(valid(pipeline("metadata: [{from: op, as: op}]")).warnings.at(0),
             Contains("a delete removes the row"));
  CHECK_THAT(valid(pipeline("writeMode: append")).warnings.at(0),
             Contains("will look like an insert"));
}

TEST_CASE_METHOD(PipelineFolder, "each slip in a pipeline file is one problem",
                 "[config][pipeline]") {
  const auto [yaml, expected] = GENERATE(table<std::string, std::string>({
      {pipeline("writeMod: append"), "5:41: unknown key 'writeMod' under tables; did you mean"},
      {pipeline("filter: x"), "tables.filter is not supported"},
      {pipeline("onDelete: skip"), "not used with writeMode: upsert"},
      {pipeline("metadata: [{from: op}]"), "metadata.as is missing"},
      {pipeline("metadata: [{from: phase, as: a}, {from: position, as: a}]"), "two metadata"},
      {pipeline() + "  - {source: b, target: copy}", "the same target"},
      {pipeline() + "  - orders", "must be a map"},
      {pipeline("", kSource + ", kind: mysql"), "source.kind is mysql"},
      {pipeline("", kSource + ", serverId: '7'"), "not used with source.kind: postgres"},
      {pipeline("", kSource + ", slotName: My-Slot"), "lower-case"},
      {pipeline("", kSource, "uri: 'clickhouse://dwh'"), "over HTTP"},
      {pipeline("", kSource, "uri: 'http://dwh', namespace: raw"), "iceberg+rest by default"},
  }));

  CHECK_THAT(only_problem(yaml), Contains(expected));
}

const std::string kBrokers = "kind: kafka, uri: 'a:9092,b:9092', partitionedByPrimaryKey: true";

TEST_CASE_METHOD(PipelineFolder, "a Kafka source takes its keys", "[config][pipeline][kafka]") {
  write("secret", "hunter2\n");
  const PipelineSpec spec = valid(pipeline(
      "columns: {id: Int64, at: {type: timestamp, from: a.b, unit: ms, required: true}, "
      "tags: {map: {key: string, value: {list: {struct: {n: int32}}}}}}",
      kBrokers +
          ", passwordFile: secret, kafka: {tls: {}, sasl: {mechanism: plain, username: u}}"));

  CHECK(spec.source.uri == "kafka://a:9092,b:9092");
  CHECK(spec.broker.group == spec.slot_name);
  CHECK(spec.broker.tls.value().verifies);
  CHECK(spec.broker.sasl.value().password == "hunter2");
  CHECK(spec.tables.at(0).source == TableName{"", "shop.orders"});
  const std::vector<MessageColumn>& columns = spec.tables.at(0).columns;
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
      {pipeline("metadata: [{from: shard, as: s}]"), "only Kafka has"},
      {pipeline("", kSource + ", groupId: g"), "it is for Kafka"},
  }));

  CHECK_THAT(only_problem(yaml), Contains(expected));
}

}  // namespace
}  // namespace rowlift
