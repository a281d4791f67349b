#pragma once

#include <map>
#include <string>

#include "connectors/kafka/topic_schema.h"
#include "formats/datum.h"

namespace rowlift::kafka {

// What one partition's rows have been like. A message does not say that its table was altered, so
// that shows only by comparison. Partitions pass such a change at different times.
struct FieldHistory {
  Names fields;                           // Those of the last row from Debezium.
  std::map<std::string, TimeUnit> units;  // By column, where the unit had to be guessed.
  Names fields_elsewhere;  // Another partition's, to compare the first row with. It is not stored.

  // Takes note of the next row from Debezium, which sends every field even if it is NULL. Returns
  // the field that seems to have been renamed instead, if there is one that a column reads.
  std::optional<std::string> note_row(const Datum& row, const TopicSchema& topic_schema);
  // Throws Undecodable if the column's earlier values show that the guess is wrong.
  void note_unit(const std::string& column, TimeUnit guessed);

  bool operator==(const FieldHistory& other) const {
    return fields == other.fields && units == other.units;
  }
};

}  // namespace rowlift::kafka
