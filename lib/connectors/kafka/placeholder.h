#pragma once

#include "formats/datum.h"

namespace rowlift::kafka {

// What Debezium sends for a long value that an update left alone, and that the log did not carry.
inline constexpr std::string_view kPlaceholder = "__debezium_unavailable_value";

bool spells_placeholder(const Datum& datum);

// Whether `datum` is the placeholder, in the form that Debezium gives it for any type of column.
inline bool is_placeholder(const Datum& datum) {
  return (datum.span > 1 || datum.text.size() >= kPlaceholder.size()) && spells_placeholder(datum);
}

}  // namespace rowlift::kafka
