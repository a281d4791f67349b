#include "connectors/iceberg/live_files.h"

#include <algorithm>
#include <unordered_map>

#include "connectors/iceberg/manifest.h"
#include "connectors/iceberg/values.h"
#include "core/error.h"
#include "core/text.h"

namespace rowlift::iceberg {
namespace {

std::optional<std::string> bound_of(const nlohmann::json& file, const char* side, int field_id) {
  for (const nlohmann::json& bound : file.value(side, nlohmann::json())) {
    if (bound.at("key") != field_id) continue;
    return std::string(bound.at("value").get_binary().begin(),
                       bound.at("value").get_binary().end());
  }
  return {};
}

// Writers differ in how they order a uuid, and in how wide they make a decimal.
bool has_plain_bounds(const FieldType& type) {
  return type.primitive != Primitive::boolean && type.primitive != Primitive::uuid &&
         type.primitive != Primitive::decimal;
}

}  // namespace

// One lookup's keys that have not been found yet, and the rows of those that have.
class LiveFiles::Search {
 public:
  Search(const std::vector<Field>& key, const std::vector<Column>& keys,
         const std::vector<Field>& fields)
      : key_(key), fields_(fields), keys_(key.size()), found_(keys.front().size()) {
    for (size_t part = 0; part < key.size(); ++part) store(key[part].type, keys[part], keys_[part]);
    for (size_t row = 0; row < found_.size(); ++row) missing_.emplace(packed(keys_, row), row);
  }

  bool may_find_in(const File& file) const {
    const FieldType& type = key_.front().type;
    return std::ranges::any_of(missing_, [&](const auto& wanted) {
      if (!has_plain_bounds(type)) return true;
      const Column& first = keys_.front();
      const std::string value = type.is_number() ? little_endian(first.number(wanted.second), 8)
                                                 : std::string(first.bytes(wanted.second));
      return !(file.lower && precedes(type, value, *file.lower)) &&
             !(file.upper && precedes(type, *file.upper, value));
    });
  }

  void scan(ParquetReader& reader, bool deletes) {
    for (int group = 0; group < reader.row_groups() && !missing_.empty(); ++group) {
      std::vector<Column> keys;
      for (const Field& part : key_) keys.push_back(reader.read(group, part));
      std::vector<size_t> rows;
      std::vector<size_t> places;
      for (size_t row = 0; row < keys.front().size(); ++row) {
        const auto wanted = missing_.extract(packed(keys, row));
        if (!wanted || deletes) continue;
        rows.push_back(row);
        places.push_back(wanted.mapped());
        found_[wanted.mapped()].emplace();
      }
      for (const Field& field : fields_) {
        const Column values = reader.read(group, field, rows);
        for (size_t at = 0; at < places.size(); ++at)
          found_[places[at]]->push_back(text_of(Kind::text, values, at));
      }
    }
  }

  std::vector<std::optional<TextRow>> take_rows() { return std::move(found_); }

 private:
  const std::string& packed(const std::vector<Column>& keys, size_t row) {
    packed_.clear();
    for (size_t part = 0; part < keys.size(); ++part)
      pack_value(key_[part].type.is_number(), keys[part], row, packed_);
    return packed_;
  }

  const std::vector<Field>& key_;
  const std::vector<Field>& fields_;
  std::vector<Column> keys_;
  std::vector<std::optional<TextRow>> found_;
  std::unordered_map<std::string, size_t> missing_;  // Places in `found_`, by packed key.
  std::string packed_;
};

LiveFiles::LiveFiles(Storage& storage, const Table& table, std::vector<Field> key)
    : key_(std::move(key)) {
  for (const Manifest& manifest : live_manifests(storage, table)) {
    const std::string location = manifest.at("manifest_path");
    Properties header;
    for (const auto& entry : formats().decode_avro(location, storage.read(location), header))
      add(entry, manifest.at("sequence_number"), table);
  }
  // A delete does not apply to the rows of its own sequence number.
  std::ranges::sort(files_, {},
                    [](const File& file) { return std::pair(-file.sequence, file.deletes); });
}

void LiveFiles::add(const nlohmann::json& entry, int64_t manifest_sequence, const Table& table) {
  if (entry.at("status").get<int>() == kDeleted) return;
  const nlohmann::json& file = entry.at("data_file");
  const int content = file.value("content", int{kRows});
  // Other deletes are another engine's, and do not say that the source's row is gone.
  const bool deletes_keys =
      content == kEqualityDeletes &&
      std::ranges::is_permutation(file.at("equality_ids").get<std::vector<int>>(), key_, {}, {},
                                  &Field::id);
  if (content != kRows && !deletes_keys) return;
  if (!same_ignoring_case(file.at("file_format").get<std::string>(), "parquet")) {
    throw Error(ErrorCode::unsupported_table,
                table.name.display() +
                    " has files that are not Parquet, so its unchanged values cannot be read back",
                "Have another engine rewrite them as Parquet.");
  }
  const nlohmann::json sequence = entry.value("sequence_number", nlohmann::json());
  files_.push_back({file.at("file_path"),
                    sequence.is_null() ? manifest_sequence : sequence.get<int64_t>(), deletes_keys,
                    bound_of(file, "lower_bounds", key_.front().id),
                    bound_of(file, "upper_bounds", key_.front().id)});
}

std::vector<std::optional<TextRow>> LiveFiles::look_up(Storage& storage,
                                                       const std::vector<Column>& keys,
                                                       const std::vector<Field>& fields) const {
  Search search(key_, keys, fields);
  for (const File& file : files_) {
    if (search.may_find_in(file)) search.scan(*storage.open_parquet(file.location), file.deletes);
  }
  return search.take_rows();
}

}  // namespace rowlift::iceberg
