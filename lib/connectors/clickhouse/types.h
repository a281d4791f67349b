#pragma once

#include <string>
#include <string_view>

#include "connector/table.h"

namespace rowlift::clickhouse {

// How a type's values are sent; Type::native holds it. Type::modifier holds their width in bytes,
// or for `ticks` their fractional digits.
enum class Encoding : uint32_t {
  unsupported,
  integer,
  big_unsigned,
  float32,
  float64,
  decimal,
  days,
  seconds,
  ticks,
  uuid,
  string,
};

inline Encoding encoding_of(const Type& type) { return static_cast<Encoding>(type.native); }

// ClickHouse counts from 1970, and a Value from 2000.
inline constexpr int64_t kDaysTo2000 = 10'957;

// The years that a server's DateTime64 reaches. It stores others too, but shows them as the limits.
enum class Years : uint8_t { from_1900_to_2299, from_1_to_9999 };

// A column of the type that system.columns spells. Its Type::name has no Nullable() and no
// LowCardinality() around it.
ColumnInfo parse_column(const std::string& name, std::string_view type, Years years);

// The type that holds the values of `from`.
std::string type_for(const Type& from);

std::string spelled_type(const ColumnInfo& column);

}  // namespace rowlift::clickhouse
