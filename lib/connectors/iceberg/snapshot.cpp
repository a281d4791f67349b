#include "connectors/iceberg/snapshot.h"

#include <chrono>
#include <random>

#include "connectors/iceberg/manifest_schema.h"
#include "core/text.h"

namespace rowlift::iceberg {
namespace {

using nlohmann::json;

constexpr size_t kFilesPerManifest = 2000;

int64_t random_snapshot_id() {
  std::random_device random;
  return std::uniform_int_distribution<int64_t>(1)(random);
}

void write_manifests(const ManifestWriter& writer, std::span<const DataFile> files,
                     std::vector<Manifest>& manifests) {
  for (size_t at = 0; at < files.size(); at += kFilesPerManifest) {
    manifests.push_back(
        writer.write(files.subspan(at, std::min(kFilesPerManifest, files.size() - at))));
  }
}

int64_t milliseconds_now() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

}  // namespace

NewSnapshot::NewSnapshot(Storage& storage, const Table& table, const FileChanges& changes)
    : storage_(storage),
      changes_(changes),
      id_(random_snapshot_id()),
      data_(storage, table, table.spec, {}, id_),
      deletes_(storage, table, changes.delete_spec, changes.key_ids, id_) {
  for (const Round& round : changes.rounds) {
    if (manifests_.empty() || !round.deletes.empty()) manifests_.emplace_back();
    write_manifests(data_, round.data, manifests_.back());
    write_manifests(deletes_, round.deletes, manifests_.back());
  }
}

json NewSnapshot::after(const Table& base, Properties summary) {
  // Each round takes a sequence number, so that its deletes reach the rounds before it.
  const int64_t sequence = base.last_sequence + std::max<int64_t>(1, std::ssize(manifests_));
  std::vector<Manifest> manifests;
  if (!changes_.clears) manifests = live_manifests(storage_, base);
  data_.merge_small(manifests, sequence);
  if (!changes_.key_ids.empty()) deletes_.merge_small(manifests, sequence);
  int64_t round_sequence = base.last_sequence;
  for (const std::vector<Manifest>& round : manifests_) {
    ++round_sequence;
    for (Manifest manifest : round) {
      manifest["sequence_number"] = manifest["min_sequence_number"] = round_sequence;
      manifests.push_back(std::move(manifest));
    }
  }

  const std::string id = std::to_string(id_);
  const std::string location = base.metadata_folder() + "/snap-" + id + "-" +
                               std::to_string(++attempts_) + "-" + random_uuid() + ".avro";
  const std::string parent =
      base.history.empty() ? "null" : std::to_string(base.history.front().id);
  storage_.write(location, formats().encode_avro({{"avro.schema", manifest_list_schema()},
                                                  {"snapshot-id", id},
                                                  {"parent-snapshot-id", parent},
                                                  {"sequence-number", std::to_string(sequence)},
                                                  {"format-version", "2"}},
                                                 manifests));
  summarise(base, summary);
  json snapshot = {{"snapshot-id", id_},
                   {"sequence-number", sequence},
                   {"timestamp-ms", std::max(milliseconds_now(), base.updated_ms)},
                   {"manifest-list", location},
                   {"schema-id", base.schema_id},
                   {"summary", summary}};
  if (!base.history.empty()) snapshot["parent-snapshot-id"] = base.history.front().id;
  return snapshot;
}

void NewSnapshot::summarise(const Table& base, Properties& summary) const {
  std::map<std::string, int64_t> added = {{"data-files", 0},       {"records", 0},
                                          {"delete-files", 0},     {"equality-deletes", 0},
                                          {"position-deletes", 0}, {"files-size", 0}};
  const auto count = [&](const std::vector<DataFile>& files, const char* kind, const char* rows) {
    for (const DataFile& file : files) {
      ++added[kind];
      added[rows] += file.rows;
      added["files-size"] += file.bytes;
    }
  };
  for (const Round& round : changes_.rounds) {
    count(round.data, "data-files", "records");
    count(round.deletes, "delete-files", "equality-deletes");
  }
  const bool starts_empty = base.history.empty() || changes_.clears;
  Properties before = base.history.empty() ? Properties() : base.history.front().summary;
  for (const auto& [what, more] : added) {
    if (more > 0) summary["added-" + what] = std::to_string(more);
    const std::optional<int64_t> had = starts_empty ? 0 : parse_integer(before["total-" + what]);
    if (had) summary["total-" + what] = std::to_string(*had + more);
  }
  if (added["delete-files"] > 0)
    summary["added-equality-delete-files"] = summary["added-delete-files"];
  const bool removes = added["delete-files"] > 0 || (changes_.clears && !base.history.empty());
  summary["operation"] = !removes ? "append" : added["data-files"] > 0 ? "overwrite" : "delete";
}

}  // namespace rowlift::iceberg
