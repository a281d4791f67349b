#include "config/pipeline_reader.h"

#include <algorithm>

#include "config/kafka_reader.h"
#include "config/lake_reader.h"
#include "config/sql_text.h"
#include "config/uri.h"
#include "config/words.h"
#include "core/text.h"

namespace rowlift::config {
namespace {

constexpr size_t kLongestSlotName = 63;

bool suits_slot_name(char c) { return is_lower(c) || is_digit(c) || c == '_'; }

// Host, port and database: what stays when the user or a TLS setting changes.
std::string location_of(const Endpoint& endpoint) {
  const std::string address = endpoint.uri.substr(0, endpoint.uri.find('?'));
  const size_t user_end = address.rfind('@');
  return address.substr(
      std::min(address.size(), user_end != address.npos ? user_end + 1 : address.find(':') + 3));
}

bool takes_scheme(const SystemInfo& system, const std::string& scheme) {
  return std::ranges::count(system.schemes, scheme, &SchemeInfo::scheme) > 0;
}

}  // namespace

PipelineSpec PipelineReader::read() {
  spec_.name = file_.stem().string();
  with_value("pipeline", [&](const Value& name) {
    check_name(name.text);
    spec_.name = name.text;
  });
  spec_.source_kind = read_system("source", "source.kind", options_.sources, spec_.source);
  spec_.sink_type = read_system("sink", "sink.type", options_.sinks, spec_.sink);
  spec_.lake = LakeReader(*this, spec_.sink_type).read_options(spec_.sink);
  read_reader_names();
  spec_.snapshot = settings_.is("source.snapshotMode", "initial");
  if (settings_.is("source.onTruncate", "ignore")) spec_.on_truncate = OnTruncate::ignore;
  if (settings_.is("source.onTruncate", "fail")) spec_.on_truncate = OnTruncate::fail;
  spec_.zero_dates_to_null = settings_.is("source.zeroDates", "null");
  spec_.evolve_schema = settings_.is("sink.evolveSchema", "true");
  KafkaReader(*this, spec_.source_kind).read_options(spec_);
  with_value("tables", [&](const Value& tables) {
    if (tables.entries.empty()) refuse("is an empty list", "name at least one table");
    for (const Node& entry : tables.entries) read_table(entry);
  });
  return spec_;
}

// Returns the system's name, or nothing if that cannot be told.
std::string PipelineReader::read_system(const std::string& section, const std::string& key,
                                        const std::vector<SystemInfo>& systems,
                                        Endpoint& endpoint) {
  const Value* uri = settings_.written(section + ".uri");
  const Value* choice = settings_.written(key);
  if (uri == nullptr || (choice != nullptr && settings_.known(key) == nullptr)) return "";
  const std::string scheme = scheme_of(uri->text).value_or("");
  if (section == "sink" && scheme == "clickhouse") {
    problems_.add(uri->at,
                  "sink.uri cannot be clickhouse://, since ClickHouse is reached over HTTP",
                  "write http://user@host:8123 or https://user@host:8443, with type: clickhouse");
    return "";
  }

  // An HTTP address alone stands for an Iceberg catalog.
  const bool is_catalog = section == "sink" && scheme.starts_with("http");
  std::string name = choice != nullptr ? choice->text : is_catalog ? "iceberg+rest" : "";
  std::vector<std::string_view> supported;
  std::vector<SchemeInfo> schemes;
  for (const SystemInfo& system : systems) {
    supported.push_back(system.name);
    if (name.empty() && takes_scheme(system, scheme)) name = system.name;
  }
  for (const SystemInfo& system : systems) {
    if (!name.empty() && system.name != name) continue;
    schemes.insert(schemes.end(), system.schemes.begin(), system.schemes.end());
  }
  if (schemes.empty()) {
    problems_.add(choice != nullptr ? choice->at : uri->at,
                  key + " is " + name + (choice != nullptr ? "" : " by default") +
                      ", which this version does not support",
                  "set " + key + " to " + alternatives(supported), ErrorCode::unsupported_engine);
  } else if (!name.empty() && !scheme.empty() &&
             std::ranges::count(schemes, scheme, &SchemeInfo::scheme) == 0) {
    problems_.add(uri->at, section + ".uri is " + scheme + "://, but " + key + " is " + name,
                  "start it with " + schemes.front().scheme + "://, or change " + key,
                  ErrorCode::unsupported_engine);
  } else if (name == "kafka") {
    KafkaReader(*this, name).read_brokers(schemes.front(), endpoint);
  } else {
    read_endpoint(section, "passwordFile", schemes, endpoint);
  }
  return name;
}

void PipelineReader::read_reader_names() {
  // One catalog may serve several warehouses.
  const std::string sink = location_of(spec_.sink) + spec_.lake.warehouse + spec_.lake.prefix;
  const uint64_t hash =
      stable_hash(spec_.name + "\n" + sink + "\n" + settings_.text("sink.namespace").value_or(""));
  // The upper half of the range, which the ids of real replicas rarely reach.
  spec_.server_id = static_cast<uint32_t>(hash) | 1U << 31;
  std::string readable = to_lower(spec_.name).substr(0, 40);
  std::ranges::replace_if(readable, std::not_fn(suits_slot_name), '_');
  spec_.slot_name = "rowlift_" + readable + "_" + std::to_string(hash >> 32);

  const auto require_kind = [&](const std::string& kind) {
    if (spec_.source_kind.empty() || spec_.source_kind == kind) return;
    refuse("is not used with source.kind: " + spec_.source_kind, "remove it");
  };
  with_value("source.serverId", [&](const Value& id) {
    require_kind("mysql");
    spec_.server_id = static_cast<uint32_t>(id.number);
  });
  with_value("source.slotName", [&](const Value& slot) {
    require_kind("postgres");
    if (slot.text.size() > kLongestSlotName || !std::ranges::all_of(slot.text, suits_slot_name)) {
      refuse("has the invalid value" + slot.quoted(),
             "use at most 63 lower-case letters, digits and underscores");
    }
    spec_.slot_name = slot.text;
  });
}

TableName PipelineReader::read_table_name(const Settings& table, std::string_view key) {
  const Value* name = table.known(key);
  try {
    if (name != nullptr) return parse_table_name(name->text);
  } catch (const Error& error) {
    problems_.add(name->at, std::string(key) + " " + error.what(), error.hint());
  }
  return {};
}

void PipelineReader::read_table(const Node& entry) {
  const Settings settings(pipeline_table_keys(), as_section("tables", entry), values_, problems_);
  KafkaReader kafka(*this, spec_.source_kind);
  TableSpec table{.source = spec_.source_kind == "kafka"
                                ? kafka.read_topic(settings)
                                : read_table_name(settings, "tables.source"),
                  .target = read_table_name(settings, "tables.target"),
                  .primary_key = settings.names("tables.primaryKey"),
                  .skip_deletes = settings.is("tables.onDelete", "skip"),
                  .create = settings.is("tables.createIfNotExists", "true"),
                  .columns = kafka.read_columns(settings)};
  if (table.target.schema.empty()) {
    table.target.schema = settings_.text("sink.namespace").value_or("");
  }
  if (!table.target.name.empty() &&
      std::ranges::count(spec_.tables, table.target, &TableSpec::target) > 0) {
    problems_.add(settings.known("tables.target")->at, "an earlier table has the same target",
                  "give each table a target of its own");
  }
  if (const Value* list = settings.known("tables.metadata")) read_metadata(*list, table);
  table.partition_by = LakeReader(*this, spec_.sink_type).read_partitioning(settings, table);

  const bool has_own_mode = settings.written("tables.writeMode") != nullptr;
  const Settings& owner = has_own_mode ? settings : settings_;
  const std::string_view mode = has_own_mode ? "tables.writeMode" : "sink.defaults.writeMode";
  table.append = owner.is(mode, "append");
  if (owner.written(mode) == owner.known(mode) && entry.kind == Node::Kind::map) {
    check_write_mode(settings, table, entry.at);
  }
  spec_.tables.push_back(std::move(table));
}

void PipelineReader::read_metadata(const Value& list, TableSpec& table) {
  for (const Node& entry : list.entries) {
    const Settings settings(pipeline_metadata_keys(), as_section("metadata", entry), values_,
                            problems_);
    const Value* from = settings.known("metadata.from");
    const Value* name = settings.known("metadata.as");
    if (from == nullptr || name == nullptr) continue;
    if (std::ranges::count(table.metadata, name->text, &MetadataColumn::name) > 0) {
      problems_.add(name->at, "two metadata columns have the name" + name->quoted(), "rename one");
    }
    const std::vector<std::string_view>& choices = settings.key("metadata.from").choices;
    table.metadata.push_back(
        {static_cast<Metadata>(std::ranges::find(choices, from->text) - choices.begin()),
         name->text});
    const bool from_database = !spec_.source_kind.empty() && spec_.source_kind != "kafka";
    if (from_database && table.metadata.back().from >= Metadata::stream) {
      problems_.add(from->at, "metadata.from is " + from->text + ", which only Kafka has",
                    "use op, commit_ts, ingest_ts, position, source_table or phase");
    }
  }
}

void PipelineReader::check_write_mode(const Settings& settings, const TableSpec& table,
                                      Position at) {
  const bool from_kafka = spec_.source_kind == "kafka";
  const bool is_raw = settings_.is("source.format", "raw");
  const bool has_op = std::ranges::count(table.metadata, Metadata::op, &MetadataColumn::from) > 0;
  const Value* on_delete = settings.written("tables.onDelete");
  if (table.append) {
    if (table.skip_deletes) return;
    if (from_kafka) {
      problems_.add(on_delete != nullptr ? on_delete->at : at,
                    "append with onDelete: record needs a deleted row's before-image, which a "
                    "Kafka message need not carry",
                    "set onDelete: skip");
    } else if (!has_op) {
      warn(at, "append records deletes, and with no op column a delete will look like an insert",
           "add metadata: [{from: op, as: op}], or set onDelete: skip");
    }
    return;
  }
  if (on_delete != nullptr) {
    problems_.add(on_delete->key_at, "tables.onDelete is not used with writeMode: upsert",
                  "remove it, or set writeMode to append");
  }
  if (is_raw) {
    problems_.add(at, "format: raw is append-only, and this table's writeMode is upsert",
                  "set writeMode: append and onDelete: skip");
  } else if (from_kafka && !settings_.is("source.partitionedByPrimaryKey", "true")) {
    problems_.add(at, "upsert from Kafka needs each key's changes in one partition",
                  "set source.partitionedByPrimaryKey: true if they are, or use append");
  }
  if (has_op) {
    warn(at, "in upsert a delete removes the row, so the op column will never read delete",
         "use writeMode: append to keep deletes");
  }
}

void PipelineReader::warn(Position at, const std::string& message, const std::string& hint) {
  spec_.warnings.push_back(Problem{file_.string(), at.line, at.column, message, hint}.display());
}

}  // namespace rowlift::config
