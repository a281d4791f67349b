#include "connectors/sql/state_table.h"

#include "core/calendar.h"
#include "core/text.h"

namespace rowlift::sql {
namespace {

constexpr int64_t kNameLength = 255;

std::string now() { return text_of(Kind::timestamp, {timestamp_now(), {}}); }

}  // namespace

StateTable::StateTable(Session& session, const Dialect& dialect, Identity identity)
    : session_(session),
      dialect_(dialect),
      identity_(std::move(identity)),
      table_(dialect.table(identity_.state_table)) {}

TableInfo StateTable::definition(const Dialect& dialect, const TableName& name) {
  TableInfo table{.name = name};
  const auto add = [&](const std::string& column, const Type& type, size_t key_columns = 0) {
    table.columns.push_back(dialect.derive_column(column, type, {key_columns}));
    table.columns.back().nullable = column == "watermark";
  };
  add("task", plain_type(Kind::text, kNameLength), 2);
  add("destination", plain_type(Kind::text, kNameLength), 2);
  add("format_version", plain_type(Kind::integer));
  add("source", plain_type(Kind::text));
  add("watermark", plain_type(Kind::text));
  add("run_id", plain_type(Kind::text, kNameLength));
  add("updated_at", plain_type(Kind::timestamp));
  table.indexes.push_back({.columns = {"task", "destination"}});
  return table;
}

std::string StateTable::row_of(const std::string& task) const {
  return " WHERE task = " + dialect_.string(task) +
         " AND destination = " + dialect_.string(identity_.table.display());
}

std::map<std::string, State> StateTable::load(bool of_all_tasks) {
  const std::string wanted =
      of_all_tasks ? " WHERE watermark IS NOT NULL AND format_version <= " +
                         std::to_string(kTaskStateVersion) +
                         " AND destination = " + dialect_.string(identity_.table.display())
                   : row_of(identity_.task);
  Rows rows;
  try {
    rows = session_.query("SELECT format_version, watermark, source, updated_at, task FROM " +
                          table_ + wanted);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::column_not_found) throw;
    throw Error(
        ErrorCode::state_unreadable,
        identity_.state_table.display() + " is not a state table of rowlift's: " + error.what(),
        "Point state_table at another name.");
  }
  std::map<std::string, State> states;
  for (const TextRow& row : rows) {
    const auto version = static_cast<int>(parse_integer(cell(row, 0)).value_or(0));
    if (version < 1 || version > kTaskStateVersion) {
      throw Error(ErrorCode::state_unreadable,
                  "the state of this task in " + identity_.state_table.display() +
                      " has format version " + cell(row, 0) +
                      ", and this rowlift reads up to version " + std::to_string(kTaskStateVersion),
                  "Upgrade rowlift, or start over with `rowlift state reset`.");
    }
    states[cell(row, 4)] = TaskState{row[1], cell(row, 2), cell(row, 3), version};
  }
  return states;
}

void StateTable::insert(const std::string& task, const TaskState& state) {
  const Names values = {dialect_.string(task),
                        dialect_.string(identity_.table.display()),
                        std::to_string(state.version),
                        dialect_.string(state.source),
                        state.watermark ? dialect_.string(*state.watermark) : "NULL",
                        dialect_.string(identity_.run_id),
                        dialect_.string(now())};
  session_.execute(
      "INSERT INTO " + table_ +
      " (task, destination, format_version, source, watermark, run_id, updated_at) VALUES (" +
      join(values) + ")");
}

void StateTable::save(const TaskState& state) {
  const int64_t updated = session_.execute(
      "UPDATE " + table_ + " SET format_version = " + std::to_string(state.version) +
      ", source = " + dialect_.string(state.source) +
      ", watermark = " + (state.watermark ? dialect_.string(*state.watermark) : "NULL") +
      ", run_id = " + dialect_.string(identity_.run_id) +
      ", updated_at = " + dialect_.string(now()) + row_of(identity_.task));
  if (updated == 0) insert(identity_.task, state);
}

void StateTable::forget() {
  const std::string prefix = identity_.task + "/";
  session_.execute("DELETE FROM " + table_ + row_of(identity_.task));
  session_.execute("DELETE FROM " + table_ + " WHERE LEFT(task, CHAR_LENGTH(" +
                   dialect_.string(prefix) + ")) = " + dialect_.string(prefix) +
                   " AND destination = " + dialect_.string(identity_.table.display()));
}

bool StateTable::was_saved_by_this_run() {
  return session_.first_value("SELECT run_id FROM " + table_ + row_of(identity_.task)) ==
         identity_.run_id;
}

bool StateTable::lock_task() { return lock("lock:" + std::to_string(stable_hash(identity_.task))); }
bool StateTable::lock_table() { return lock("lock:table"); }

bool StateTable::lock(const std::string& task) {
  try {
    // A row that is not yet committed keeps a second insert waiting, just as a lock would.
    if (session_.query("SELECT 1 FROM " + table_ + row_of(task) + " FOR UPDATE").empty())
      insert(task, {});
    return true;
  } catch (const Refusal&) {
    return false;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::lock_timeout) throw;
    return false;
  }
}

}  // namespace rowlift::sql
