#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace rowlift {

// How to use a lake's catalog, beyond its address.
struct LakeOptions {
  std::string warehouse;
  std::string prefix;  // Empty for the one that the catalog names.

  std::string token;
  std::string client_id;
  std::string client_secret;
  std::string scope;
  std::string token_uri;  // Empty for the catalog's own endpoint.
  std::string signing_name;
  std::string signing_region;

  std::chrono::seconds commit_interval{};
  size_t commit_bytes = 0;
};

// One entry of partitionBy.
struct PartitionRule {
  std::string transform;  // As Iceberg spells it: day, bucket[16].
  std::string column;

  bool operator==(const PartitionRule&) const = default;
};

}  // namespace rowlift
