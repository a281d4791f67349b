#include "connectors/iceberg/manifest.h"

#include "connectors/iceberg/manifest_schema.h"
#include "connectors/iceberg/transform.h"
#include "connectors/iceberg/values.h"
#include "core/error.h"
#include "core/text.h"

namespace rowlift::iceberg {
namespace {

using nlohmann::json;

constexpr int64_t kSmallManifestBytes = int64_t{256} << 10;
constexpr int64_t kMostMergedBytes = int64_t{2} << 20;
constexpr int64_t kManifestsBeforeMerge = 100;

json avro_bytes(const std::optional<std::string>& bytes) {
  return bytes ? json::binary({bytes->begin(), bytes->end()}) : json();
}

std::optional<std::string> bytes_in(const json& value) {
  if (value.is_null()) return {};
  return std::string(value.get_binary().begin(), value.get_binary().end());
}

json avro_value(const FieldType& type, const std::optional<std::string>& value) {
  if (!value) return nullptr;
  if (type.primitive == Primitive::boolean) return value->front() != 0;
  if (type.primitive == Primitive::string) return *value;
  if (type.primitive < Primitive::decimal) return from_little_endian(*value);
  if (type.primitive != Primitive::decimal) return avro_bytes(value);
  if (std::ssize(*value) > type.length) {
    throw Error(ErrorCode::row_error, "a truncated value is out of the range of " + type.name,
                "Partition the table by a narrower truncate.");
  }
  const char sign = (value->front() & 0x80) != 0 ? '\xFF' : '\0';
  return avro_bytes(std::string(static_cast<size_t>(type.length) - value->size(), sign) + *value);
}

json range_of(const FieldType& type, const std::vector<Partition>& partitions, size_t at) {
  bool has_null = false;
  std::optional<std::string> lower;
  std::optional<std::string> upper;
  for (const Partition& partition : partitions) {
    const std::optional<std::string>& value = partition[at];
    has_null = has_null || !value;
    if (value && (!lower || precedes(type, *value, *lower))) lower = value;
    if (value && (!upper || precedes(type, *upper, *value))) upper = value;
  }
  return {{"contains_null", has_null},
          {"contains_nan", false},
          {"lower_bound", avro_bytes(lower)},
          {"upper_bound", avro_bytes(upper)}};
}

// Partitions that have between them the same ranges as the manifest.
void add_extremes(const Manifest& manifest, std::vector<Partition>& partitions) {
  Partition lowest;
  Partition highest;
  Partition nulls;
  for (const json& range : manifest.at("partitions")) {
    lowest.push_back(bytes_in(range.at("lower_bound")));
    highest.push_back(bytes_in(range.at("upper_bound")));
    nulls.push_back(range.at("contains_null") ? std::nullopt : lowest.back());
  }
  partitions.insert(partitions.end(), {lowest, highest, nulls});
}

[[noreturn]] void refuse_old_manifests(const Table& table) {
  throw Error(ErrorCode::unsupported_table,
              table.name.display() + " has manifests that lack what format version 2 requires",
              "Have another engine rewrite the table's manifests.");
}

}  // namespace

std::vector<Manifest> live_manifests(Storage& storage, const Table& table) {
  if (table.history.empty()) return {};
  const std::string& location = table.history.front().manifest_list;
  if (location.empty()) refuse_old_manifests(table);
  Properties header;
  std::vector<Manifest> live;
  for (Manifest& manifest : formats().decode_avro(location, storage.read(location), header)) {
    // A list may date from version 1, or from a writer that has older names for the counts.
    for (const char* key : {"content", "sequence_number", "min_sequence_number"}) {
      manifest.emplace(key, 0);
    }
    for (const std::string status : {"added", "existing", "deleted"}) {
      json& files = manifest[status + "_files_count"];
      if (files.is_null()) files = manifest[status + "_data_files_count"];
      if (files.is_null() || manifest[status + "_rows_count"].is_null())
        refuse_old_manifests(table);
    }
    if (manifest["added_files_count"] != 0 || manifest["existing_files_count"] != 0) {
      live.push_back(std::move(manifest));
    }
  }
  return live;
}

ManifestWriter::ManifestWriter(Storage& storage, const Table& table, const PartitionSpec& spec,
                               std::vector<int> equality_ids, int64_t snapshot_id)
    : storage_(storage),
      table_(table),
      spec_(spec),
      equality_ids_(std::move(equality_ids)),
      snapshot_id_(snapshot_id),
      schema_(manifest_schema(table, spec)) {
  for (const PartitionField& part : spec.fields) {
    partition_types_.push_back(transform_of(table, part).result());
  }
}

json ManifestWriter::entry_of(const DataFile& file) const {
  json described = {{"content", equality_ids_.empty() ? kRows : kEqualityDeletes},
                    {"file_path", file.location},
                    {"file_format", "PARQUET"},
                    {"partition", json::object()},
                    {"record_count", file.rows},
                    {"file_size_in_bytes", file.bytes},
                    {"split_offsets", file.split_offsets}};
  if (!equality_ids_.empty()) described["equality_ids"] = equality_ids_;
  for (size_t at = 0; at < spec_.fields.size(); ++at) {
    described["partition"][avro_name(spec_.fields[at])] =
        avro_value(partition_types_[at], file.partition[at]);
  }
  for (const ColumnMetrics& column : file.columns) {
    const auto add = [&](const char* metric, const json& value) {
      json& values = described.emplace(metric, json::array()).first.value();
      if (!value.is_null()) values.push_back({{"key", column.field_id}, {"value", value}});
    };
    add("column_sizes", column.bytes);
    add("value_counts", file.rows);
    add("null_value_counts", column.nulls);
    add("nan_value_counts", column.nans ? json(*column.nans) : json());
    add("lower_bounds", avro_bytes(column.lower));
    add("upper_bounds", avro_bytes(column.upper));
  }
  return {{"status", kAdded}, {"snapshot_id", snapshot_id_}, {"data_file", std::move(described)}};
}

Manifest ManifestWriter::save(const json& entries, const std::vector<Partition>& partitions) const {
  const std::string location = table_.metadata_folder() + "/" + random_uuid() + ".avro";
  const std::string bytes =
      formats().encode_avro({{"avro.schema", schema_},
                             {"schema", table_.schema_json},
                             {"schema-id", std::to_string(table_.schema_id)},
                             {"partition-spec", spec_.fields_json().dump()},
                             {"partition-spec-id", std::to_string(spec_.id)},
                             {"format-version", "2"},
                             {"content", equality_ids_.empty() ? "data" : "deletes"}},
                            entries);
  storage_.write(location, bytes);

  Manifest manifest = {
      {"manifest_path", location},         {"manifest_length", bytes.size()},
      {"partition_spec_id", spec_.id},     {"content", equality_ids_.empty() ? 0 : 1},
      {"added_snapshot_id", snapshot_id_}, {"partitions", json::array()}};
  for (const auto& [status, word] : {std::pair(kAdded, "added"), std::pair(kExisting, "existing"),
                                     std::pair(kDeleted, "deleted")}) {
    int64_t files = 0;
    int64_t rows = 0;
    for (const json& entry : entries) {
      if (entry.at("status").get<int>() != status) continue;
      ++files;
      rows += entry.at("data_file").at("record_count").get<int64_t>();
    }
    manifest[std::string(word) + "_files_count"] = files;
    manifest[std::string(word) + "_rows_count"] = rows;
  }
  for (size_t at = 0; at < partition_types_.size(); ++at) {
    manifest["partitions"].push_back(range_of(partition_types_[at], partitions, at));
  }
  return manifest;
}

Manifest ManifestWriter::write(std::span<const DataFile> files) const {
  json entries = json::array();
  std::vector<Partition> partitions;
  for (const DataFile& file : files) {
    entries.push_back(entry_of(file));
    partitions.push_back(file.partition);
  }
  return save(entries, partitions);
}

// Other writers end a manifest's name in -m and a number, so theirs need not be read to be skipped.
bool ManifestWriter::is_small(const Manifest& manifest) const {
  const std::string location = manifest.at("manifest_path");
  return manifest.at("manifest_length") < kSmallManifestBytes &&
         manifest.at("partition_spec_id") == spec_.id &&
         (manifest.at("content") == 0) == equality_ids_.empty() &&
         location.find("-m", location.rfind('/')) == std::string::npos;
}

void ManifestWriter::merge_small(std::vector<Manifest>& manifests, int64_t sequence) const {
  const auto small =
      std::ranges::count_if(manifests, [&](const Manifest& each) { return is_small(each); });
  if (to_lower(table_.property("commit.manifest-merge.enabled")) == "false" ||
      small < table_.number_property("commit.manifest.min-count-to-merge", kManifestsBeforeMerge)) {
    return;
  }
  json entries = json::array();
  std::vector<Partition> partitions;
  std::vector<Manifest> kept;
  int64_t merged_bytes = 0;
  int64_t least_sequence = sequence;
  for (Manifest& manifest : manifests) {
    const std::string location = manifest.at("manifest_path");
    Properties header;
    json listed;
    if (is_small(manifest) && merged_bytes < kMostMergedBytes) {
      listed = formats().decode_avro(location, storage_.read(location), header);
    }
    if (header["avro.schema"] != schema_) {
      kept.push_back(std::move(manifest));
      continue;
    }
    for (json& entry : listed) {
      entry["status"] = kExisting;
      for (const char* key : {"sequence_number", "file_sequence_number"}) {
        if (entry[key].is_null()) entry[key] = manifest.at("sequence_number");
      }
      entries.push_back(std::move(entry));
    }
    merged_bytes += manifest.at("manifest_length").get<int64_t>();
    least_sequence = std::min(least_sequence, manifest.at("min_sequence_number").get<int64_t>());
    add_extremes(manifest, partitions);
  }
  manifests = std::move(kept);
  if (entries.empty()) return;
  manifests.push_back(save(entries, partitions));
  manifests.back().update({{"sequence_number", sequence}, {"min_sequence_number", least_sequence}});
}

}  // namespace rowlift::iceberg
