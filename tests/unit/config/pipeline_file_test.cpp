#include "pipeline_folder.h"

namespace rowlift {
namespace {

using Catch::Contains;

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
    return valid(pipeline("", kSource, "uri: '" + uri + "'")).reader_name;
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
      {pipeline("", kSource, "uri: 'http://dwh'"), "an Iceberg table needs one"},
      {pipeline("partitionBy: day(at)"), "it is for Iceberg"},
  }));

  CHECK_THAT(only_problem(yaml), Contains(expected));
}

}  // namespace
}  // namespace rowlift
