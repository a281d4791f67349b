#include "connectors/kafka/field_history.h"

#include <algorithm>

namespace rowlift::kafka {
namespace {

bool has_exactly(const Datum& row, const Names& fields) {
  const Datum* member = row.first();
  for (const std::string& field : fields) {
    if (member == row.past() || !same_bytes(member->name, field)) return false;
    member = member->past();
  }
  return member == row.past();
}

}  // namespace

std::optional<std::string> FieldHistory::note_row(const Datum& row,
                                                  const TopicSchema& topic_schema) {
  if (has_exactly(row, fields)) return {};
  Names present;
  for (const Datum* at = row.first(); at != row.past(); at = at->past())
    present.emplace_back(at->name);
  const auto is_read = [&](const std::string& field) {
    return std::ranges::any_of(topic_schema.columns, [&](const MessageColumn& column) {
      return column.full_path().front() == field;
    });
  };
  const auto was_read = [&](const std::string& field) {
    return std::ranges::any_of(topic_schema.columns, [&](const MessageColumn& column) {
      return !column.former_path.empty() && column.former_path.front() == field;
    });
  };
  const Names& before = fields.empty() ? fields_elsewhere : fields;
  // A field that was only dropped leaves no value behind that its column should have had. Those
  // that start with two underscores are Debezium's own.
  const auto may_be_new_name = [&](const std::string& field) {
    if (field.starts_with("__")) return false;
    // The other partition may be ahead of this one, past a new field or a rename.
    if (fields.empty()) return !contains(before, field) && !is_read(field) && !was_read(field);
    return topic_schema.is_open ? !contains(before, field) : !is_read(field);
  };
  if (std::ranges::any_of(present, may_be_new_name)) {
    for (const std::string& field : before) {
      if (!contains(present, field) && is_read(field)) return field;
    }
  }
  fields = std::move(present);
  return {};
}

// A moment early in 1970 has a count that looks like a recent one in a coarser unit.
void FieldHistory::note_unit(const std::string& column, TimeUnit guessed) {
  TimeUnit& known = units[column];
  if (guessed < known) {
    throw Undecodable(
        "its number is too small for the unit of the column's earlier values, so the column needs "
        "a `unit`",
        column);
  }
  known = guessed;
}

}  // namespace rowlift::kafka
