#pragma once

#include "kafka/consumer.h"

namespace rowlift::kafka {

// Fills in what `shape` lacks from the topic's oldest message that has it: the columns of an open
// shape, and the key if it is needed. Throws source_not_ready if no columns are found.
void sample_topic(const ChangeSourceOptions& options, const SchemaLookup& lookup,
                  const std::string& topic, bool needs_key, TopicShape& shape);

}  // namespace rowlift::kafka
