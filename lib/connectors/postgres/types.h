#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "connectors/postgres/connection.h"
#include "core/type.h"

namespace rowlift::postgres {

// The fixed ids of built-in types.
enum TypeId : uint32_t {
  kBool = 16,
  kBytea = 17,
  kSingleChar = 18,
  kName = 19,
  kInt8 = 20,
  kInt2 = 21,
  kInt4 = 23,
  kText = 25,
  kJson = 114,
  kFloat4 = 700,
  kFloat8 = 701,
  kMoney = 790,
  kChar = 1042,
  kVarchar = 1043,
  kDate = 1082,
  kTime = 1083,
  kTimestamp = 1114,
  kTimestampTz = 1184,
  kBit = 1560,
  kVarbit = 1562,
  kInterval = 1186,
  kNumeric = 1700,
  kUuid = 2950,
  kAnyEnum = 3500,  // Stands for every enum here, since all travel as their labels.
  kJsonb = 3802,
  kTimestampTzRange = 3910,
  kTimestampTzMultirange = 4534,
};

inline const std::string kFamily = "postgres";

// Nothing if the type takes a look at the catalog.
std::optional<Type> built_in_type(uint32_t id, int modifier = -1);

// Whether it is an array or a range of instants, whose text depends on the session's zone.
bool holds_instants(const Type& type);

// The type of a new column that holds every value of `from`.
Type derive_type(const Type& from, bool same_database);

// Describes types, asking the server about those that it must. A domain is its base type.
class TypeCatalog {
 public:
  explicit TypeCatalog(Connection& connection) : connection_(connection) {}

  Type find(uint32_t id, int modifier);
  void forget() { known_.clear(); }  // An enum's labels may have changed.

 private:
  Type look_up(uint32_t id, int modifier);

  Connection& connection_;
  std::map<std::pair<uint32_t, int>, Type> known_;
};

}  // namespace rowlift::postgres
