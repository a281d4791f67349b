#pragma once

#include <string>

#include "connectors/iceberg/table.h"

// The Avro schemas of format version 2.
namespace rowlift::iceberg {

std::string manifest_schema(const Table& table, const PartitionSpec& spec);
std::string manifest_list_schema();

// A partition field's name in a manifest, where Avro limits the characters.
std::string avro_name(const PartitionField& part);

}  // namespace rowlift::iceberg
