#include "connectors/kafka/topic_schema.h"

#include <algorithm>

#include "core/error.h"

namespace rowlift::kafka {

bool TopicSchema::take_fields(const Schema& row, const std::string& topic) {
  const size_t before = columns.size();
  for (const Schema::Member& field : row.members) {
    Type type = field.schema->column_type();
    const auto known = std::ranges::find(columns, field.name, &MessageColumn::name);
    if (known == columns.end()) {
      columns.push_back({field.name, std::move(type)});
      continue;
    }
    const Type& held = known->type;
    if (holds_every(type, held) || (type.kind == Kind::float32 && held.kind == Kind::float64))
      continue;
    throw Error(ErrorCode::schema_drift,
                "the field " + field.name + " of " + topic + " has changed from " + held.name +
                    " to " + type.name,
                "Declare the topic's `columns`, with a type that holds both. Then change the "
                "target to match, and run `rowlift state adopt`.");
  }
  return columns.size() > before;
}

void TopicSchema::keep_former_paths(const TopicSchema& stored) {
  for (MessageColumn& column : columns) {
    const auto old = std::ranges::find(stored.columns, column.name, &MessageColumn::name);
    if (old == stored.columns.end()) continue;
    const bool has_moved = old->full_path().front() != column.full_path().front();
    column.former_path = has_moved ? old->full_path() : old->former_path;
  }
}

bool is_envelope(const Schema& schema) {
  return schema.field("op") != nullptr && schema.field("before") != nullptr &&
         schema.field("after") != nullptr;
}

const Schema* row_schema_of(const Datum& payload) {
  const Schema* schema = payload.schema;
  if (schema != nullptr && is_envelope(*schema)) schema = &schema->field("after")->without_null();
  return schema != nullptr && schema->form == Schema::Form::record ? schema : nullptr;
}

}  // namespace rowlift::kafka
