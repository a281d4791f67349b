#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/endpoint.h"
#include "core/lake.h"
#include "core/messages.h"

namespace rowlift {

enum class OnTruncate { apply, ignore, fail };
enum class Metadata {
  op,
  commit_ts,
  ingest_ts,
  position,
  source_table,
  phase,
  // The rest are Kafka's.
  stream,
  shard,
  sequence,
  msg_ts,
  msg_key,
  headers,
};

struct MetadataColumn {
  Metadata from = Metadata::op;
  std::string name;
};

struct TableSpec {
  TableName source;
  TableName target;  // Under sink.namespace, if it names none of its own.
  bool append = false;
  std::vector<std::string> primary_key;  // Empty for the source's own.
  bool skip_deletes = false;             // onDelete: skip
  bool create = true;
  std::vector<MetadataColumn> metadata;
  std::vector<PartitionRule> partition_by;
  std::vector<MessageColumn> columns;

  std::string write_mode() const { return append ? "append" : "upsert"; }
};

// A valid pipeline file, with its variables expanded and its defaults filled in.
struct PipelineSpec {
  std::string name;

  std::string source_kind;
  Endpoint source;
  std::string slot_name;
  uint32_t server_id = 0;
  bool snapshot = true;
  OnTruncate on_truncate = OnTruncate::apply;
  bool zero_dates_to_null = false;
  BrokerOptions broker;
  std::optional<std::string> rejects_file;

  std::string sink_type;
  Endpoint sink;
  LakeOptions lake;
  bool evolve_schema = true;

  std::vector<TableSpec> tables;
  std::vector<std::string> warnings;  // Each starts with its place in the file.
};

}  // namespace rowlift
