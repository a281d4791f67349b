#pragma once

#include <vector>

#include "connectors/iceberg/field.h"

namespace rowlift::iceberg {

// The rows of `block` that no later row shares a key with, in order. `key` holds positions in
// `fields`, of columns that have no NULL.
std::vector<uint32_t> latest_rows(const Block& block, const std::vector<Field>& fields,
                                  const std::vector<size_t>& key);

}  // namespace rowlift::iceberg
