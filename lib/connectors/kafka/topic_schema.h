#pragma once

#include <string>
#include <vector>

#include "connector/change_source.h"
#include "connectors/kafka/options.h"
#include "formats/schema.h"

namespace rowlift::kafka {

// The columns that a topic's messages are read into.
struct TopicSchema {
  std::vector<MessageColumn> columns;
  Names key;             // The fields of the messages' keys, if they were looked for.
  bool is_open = false;  // The schemas give the columns, and so a later one may add some.

  // Adds the fields of `row` that it lacks, and says whether there were any. Throws schema_drift if
  // a column may not hold its field's values.
  bool take_fields(const Schema& row, const std::string& topic);
  // After the file has followed a rename, some partitions may still hold rows of the old name.
  void keep_former_paths(const TopicSchema& stored);

  SourceTable table(const TableName& topic) const;
  // Of SourceTable::definition, which carries its version. Throws state_unreadable.
  static TopicSchema decode(const std::string& definition);
};

// The schema of a message's row: the message's own, or what Debezium's envelope holds. Null if the
// message has no schema, or is not a record.
const Schema* row_schema_of(const Datum& payload);
bool is_envelope(const Schema& schema);

}  // namespace rowlift::kafka
