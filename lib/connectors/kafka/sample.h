#pragma once

#include "connectors/kafka/consumer.h"

namespace rowlift::kafka {

// Fills in what `topic_schema` lacks from the topic's oldest message that has it: the columns of an
// open schema, and the key if it is needed. Throws source_not_ready if no columns are found.
void sample_topic(const ChangeSourceOptions& options, const SchemaLookup& lookup,
                  const std::string& topic, bool needs_key, TopicSchema& topic_schema);

}  // namespace rowlift::kafka
