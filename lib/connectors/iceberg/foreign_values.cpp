#include "connectors/iceberg/foreign_values.h"

#include "connectors/iceberg/manifest.h"
#include "core/error.h"

namespace rowlift::iceberg {
namespace {

bool has_values(const nlohmann::json& file, const Field& field) {
  for (const nlohmann::json& nulls : file.value("null_value_counts", nlohmann::json())) {
    if (nulls.at("key") == field.id) return nulls.at("value") < file.at("record_count");
  }
  return false;
}

}  // namespace

std::optional<std::string> first_with_values(Storage& storage, const Table& table,
                                             const std::vector<Field>& fields) {
  if (fields.empty()) return {};
  for (const Manifest& manifest : live_manifests(storage, table)) {
    if (manifest.at("content").get<int>() != kRows) continue;
    const std::string location = manifest.at("manifest_path");
    Properties header;
    for (const auto& entry : formats().decode_avro(location, storage.read(location), header)) {
      if (entry.at("status").get<int>() == kDeleted) continue;
      for (const Field& field : fields) {
        if (has_values(entry.at("data_file"), field)) return field.name;
      }
    }
  }
  return {};
}

void refuse_foreign_values(Storage& storage, const Table& table,
                           const std::vector<ColumnInfo>& written) {
  std::vector<Field> others = table.fields;
  std::erase_if(others,
                [&](const Field& field) { return position_of(written, field.name).has_value(); });
  const std::optional<std::string> name = first_with_values(storage, table, others);
  if (!name) return;
  throw Error(ErrorCode::unsupported_table,
              table.name.display() + " has values in " + *name +
                  ", which the source lacks, and an update would replace them with NULL",
              "Move them to a table of their own, and drop that column.");
}

}  // namespace rowlift::iceberg
