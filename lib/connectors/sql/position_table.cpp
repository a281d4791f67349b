#include "connectors/sql/position_table.h"

#include "core/calendar.h"
#include "core/text.h"

namespace rowlift::sql {
namespace {

TableInfo definition(const Dialect& dialect, const TableName& name) {
  constexpr int64_t kNameLength = 255;
  TableInfo table{.name = name};
  const auto add = [&](const std::string& column, const Type& type, size_t key_columns = 0) {
    table.columns.push_back(dialect.derive_column(column, type, {key_columns}));
    table.columns.back().nullable = false;
  };
  add("target", plain_type(Kind::text, kNameLength), 1);
  add("mark", plain_type(Kind::text, kChangeIdTextSize));
  add("state", plain_type(Kind::text));
  add("has_rows", plain_type(Kind::boolean));
  add("updated_at", plain_type(Kind::timestamp));
  table.indexes.push_back({.columns = {"target"}});
  return table;
}

}  // namespace

PositionTable::PositionTable(SqlDestination& destination, const TableName& target)
    : destination_(destination),
      dialect_(destination.dialect()),
      target_(target),
      name_{target.schema, "_rowlift_positions"} {}

std::string PositionTable::row() const {
  return " WHERE target = " + dialect_.string(target_.name);
}

void PositionTable::prepare() {
  if (exists()) return;
  const std::string statement = dialect_.create_table(definition(dialect_, name_));
  try {
    destination_.session().execute(statement);
  } catch (const Error& error) {
    if (is_retryable(error.code())) throw;
    if (exists()) return;  // Another pipeline won the race.
    throw Error(error.code(), std::string(error.what()) + ", while creating " + name_.display(),
                "Have an administrator create it, and grant SELECT, INSERT, UPDATE and DELETE on "
                "it: " +
                    statement + ";");
  }
}

std::optional<PositionTable::Entry> PositionTable::load() {
  if (!exists()) return {};
  const Rows rows =
      destination_.session().query("SELECT state, has_rows FROM " + dialect_.table(name_) + row());
  if (rows.empty()) return {};
  return Entry{decode_state(cell(rows[0], 0)), flag(rows[0], 1)};
}

void PositionTable::save(const Entry& entry, std::optional<ChangeId> previous) {
  const std::string change_id = dialect_.string(text_of(entry.state.position.change_id));
  const std::string state = dialect_.string(encode_state(entry.state));
  const std::string has_rows = entry.has_rows ? "true" : "false";
  const std::string now = dialect_.string(text_of(Kind::timestamp, {timestamp_now(), {}}));
  const std::string table = dialect_.table(name_);
  const int64_t saved = destination_.session().execute(
      previous ? "UPDATE " + table + " SET mark = " + change_id + ", state = " + state +
                     ", has_rows = " + has_rows + ", updated_at = " + now + row() +
                     " AND mark = " + dialect_.string(text_of(*previous))
               : "INSERT INTO " + table + " (target, mark, state, has_rows, updated_at) VALUES (" +
                     join({dialect_.string(target_.name), change_id, state, has_rows, now}) + ")");
  if (saved == 1) return;
  throw Error(ErrorCode::locked, "another process has changed the position of " + target_.display(),
              "Run one pipeline for each target, and leave " + name_.display() + " to it.");
}

void PositionTable::forget() {
  if (exists()) destination_.session().execute("DELETE FROM " + dialect_.table(name_) + row());
}

}  // namespace rowlift::sql
