#include "connectors/iceberg/latest_rows.h"

#include <xxhash.h>

#include <algorithm>

namespace rowlift::iceberg {
namespace {

uint64_t stirred(uint64_t bits) {
  bits *= 0x9E3779B97F4A7C15;  // The golden ratio, which spreads a run of numbers evenly.
  return bits ^ bits >> 32;
}

std::vector<uint64_t> hashes_of(const Block& block, const std::vector<Field>& fields,
                                const std::vector<size_t>& key) {
  std::vector<uint64_t> hashes(block.rows);
  for (const size_t at : key) {
    const Column& column = block.columns[at];
    const bool is_number = fields[at].type.is_number();
    for (size_t row = 0; row < block.rows; ++row) {
      const uint64_t part = is_number
                                ? static_cast<uint64_t>(column.number(row))
                                : XXH3_64bits(column.bytes(row).data(), column.bytes(row).size());
      hashes[row] = stirred(stirred(hashes[row] + part));
    }
  }
  return hashes;
}

}  // namespace

std::vector<uint32_t> latest_rows(const Block& block, const std::vector<Field>& fields,
                                  const std::vector<size_t>& key) {
  const std::vector<uint64_t> hashes = hashes_of(block, fields, key);
  const auto same_key = [&](uint32_t one, uint32_t other) {
    return hashes[one] == hashes[other] && std::ranges::all_of(key, [&](size_t at) {
             const Column& column = block.columns[at];
             return fields[at].type.is_number() ? column.number(one) == column.number(other)
                                                : column.bytes(one) == column.bytes(other);
           });
  };
  // Open addressing, since a node for each key would cost more than writing its row.
  constexpr uint32_t kFree = UINT32_MAX;
  std::vector<uint32_t> slots(std::bit_ceil(2 * block.rows + 1), kFree);
  const size_t mask = slots.size() - 1;
  std::vector<uint32_t> latest;
  for (auto row = static_cast<uint32_t>(block.rows); row-- > 0;) {
    size_t slot = hashes[row] & mask;
    while (slots[slot] != kFree && !same_key(slots[slot], row)) slot = (slot + 1) & mask;
    if (slots[slot] != kFree) continue;
    slots[slot] = row;
    latest.push_back(row);
  }
  std::ranges::reverse(latest);
  return latest;
}

}  // namespace rowlift::iceberg
