#include "connectors/sql/sql_destination.h"

#include "connectors/sql/foreign_key_checks.h"
#include "connectors/sql/sql_stage.h"
#include "connectors/sql/steps.h"

namespace rowlift::sql {

SqlTransaction::SqlTransaction(Session& session, const Dialect& dialect,
                               const TaskIdentity& identity)
    : identity_(identity),

      session_(session),
      dialect_(dialect) {}

std::optional<Refusal> SqlTransaction::attempt(const std::function<void()>& work) {
  return session_.attempt(work);
}

bool SqlTransaction::is_empty(const TablePart& part) {
  return !session_.has_row(dialect_.rows_of(part));
}

std::optional<std::string> SqlTransaction::least(const TablePart& part, const ColumnInfo& column) {
  const std::string value = "d." + dialect_.name(column.name);
  return session_.first_value("SELECT " + dialect_.as_text(column.type, value) + " FROM (SELECT " +
                              dialect_.name(column.name) + " FROM " + dialect_.rows_of(part) +
                              ") d WHERE " + value + " IS NOT NULL ORDER BY " + value + " LIMIT 1");
}

std::unique_ptr<RowWriter> SqlTransaction::writer(const Layout& layout) {
  return make_writer(dialect_.table(layout.table.name), layout, false);
}

std::unique_ptr<Stage> SqlTransaction::stage(const Layout& layout, RejectSink reject) {
  return make_stage(session_, dialect_, layout, ++stages_, std::move(reject),
                    [&](const std::string& table) { return make_writer(table, layout, true); });
}

void SqlTransaction::adopt_history(const Layout& layout, const std::string& instant) {
  if (sql::check_history(session_, dialect_, layout))
    adopt_rows(session_, dialect_, layout, instant);
}

std::optional<TaskState> SqlTransaction::load_state(const TaskIdentity& identity) {
  return state_of(identity).load();
}

void SqlTransaction::save_state(const TaskIdentity& identity, const TaskState& state) {
  state_of(identity).save(state);
  saved_state_ = identity;
}

void SqlTransaction::forget_state(const TaskIdentity& identity) { state_of(identity).forget(); }

int64_t SqlTransaction::delete_all(const TablePart& part) {
  const ForeignKeyChecksOff unchecked(session_, dialect_);
  return session_.execute("DELETE FROM " + dialect_.rows_of(part));
}

void SqlTransaction::settle_lost_commit(const std::function<std::optional<bool>()>& find_out) {
  std::optional<bool> committed;
  try {
    committed = find_out();
  } catch (const Error&) {
    committed.reset();
  }
  if (committed == true) return;
  if (committed == false) {
    throw Error(ErrorCode::connection_lost,
                "destination: the connection broke during COMMIT, which did not take effect",
                "Nothing was committed. Run the task again.");
  }
  throw Error(ErrorCode::commit_unknown,
              "destination: the reply to COMMIT was lost, and its outcome could not be found out",
              "Look at the destination table. Any mode but append is safe to run again.");
}

void SqlDestination::check_history(const Layout& layout) {
  briefly([&] { sql::check_history(session(), dialect(), layout); });
}

void SqlDestination::check_slice(const Layout& layout) {
  const std::string loaded = dialect().list(names_of(written_columns(layout, false)));
  try {
    briefly([&] {
      session().has_row("(SELECT " + loaded + " FROM " + dialect().table(layout.table.name) +
                        " LIMIT 0) s WHERE " + bracketed(layout.slice) + " IS TRUE");
    });
  } catch (const Error& error) {
    if (is_retryable(error.code()) || error.code() == ErrorCode::permission_denied) throw;
    throw Error(
        error.code() == ErrorCode::column_not_found ? error.code() : ErrorCode::query_failed,
        std::string(error.what()) + ", in destination.where",
        "Write a condition on the columns that the task loads, with no table name before "
        "them; source.expressions can supply one that the source lacks.");
  }
}

ColumnInfo SqlDestination::derive_column(const std::string& name, const Type& from,
                                         ColumnUse use) const {
  return dialect().derive_column(name, from, use);
}

std::string SqlDestination::create_statement(const TableInfo& table) const {
  return dialect().create_table(table) + ";";
}

std::string SqlDestination::add_statement(const TableName& table,
                                          const std::vector<ColumnInfo>& columns) const {
  return dialect().add_columns(table, columns) + ";";
}

std::string SqlDestination::state_table_statement(const TableName& name) const {
  return create_statement(StateTable::definition(dialect(), name))
      .replace(0, std::string_view("CREATE TABLE").size(), "CREATE TABLE IF NOT EXISTS");
}

std::string SqlDestination::schema_statement(const std::string& schema) const {
  return "CREATE SCHEMA IF NOT EXISTS " + dialect().name(schema) + ";";
}

// DEFERRABLE lets tables that refer to each other be loaded. Only PostgreSQL has it.
std::string SqlDestination::foreign_key_statement(const ForeignKey& key) const {
  return "ALTER TABLE " + dialect().table(key.child) + " ADD FOREIGN KEY (" +
         dialect().list(key.child_columns) + ") REFERENCES " + dialect().table(key.parent) + " (" +
         dialect().list(key.parent_columns) + ")" +
         (capabilities().truncates ? " DEFERRABLE;" : ";");
}

void SqlDestination::add_columns(const TableName& table, const std::vector<ColumnInfo>& columns) {
  try {
    briefly([&] { session().execute(dialect().add_columns(table, columns)); });
  } catch (const Error& error) {
    if (is_retryable(error.code())) throw;
    // Another first run may have added them meanwhile.
    if (contains_all(names_of(describe(table).columns), names_of(columns))) return;
    throw Error(error.code(), std::string(error.what()) + ", while adding the history columns",
                "Have the table's owner run: " + add_statement(table, columns));
  }
}

bool SqlDestination::is_empty(const TablePart& part) {
  bool empty = false;
  briefly([&] { empty = !session().has_row(dialect().rows_of(part)); });
  return empty;
}

void SqlDestination::prepare_state_table(const TableName& name) {
  if (has_table(name)) return;
  try {
    briefly([&] {
      session().execute(dialect().create_table(StateTable::definition(dialect(), name)));
    });
  } catch (const Error& error) {
    if (is_retryable(error.code())) throw;
    if (has_table(name)) return;  // Another first run won the race.
    throw Error(
        error.code(),
        std::string(error.what()) + ", while creating the state table " + name.display(),
        "Have an administrator create it, as `rowlift ddl` prints it, and grant SELECT, INSERT and "
        "UPDATE on it; or point state_table at a schema where this user may create tables.");
  }
}

std::optional<TaskState> SqlDestination::peek_state(const TaskIdentity& identity) {
  std::optional<TaskState> state;
  if (has_table(identity.state_table)) {
    briefly([&] { state = StateTable(session(), dialect(), identity).load(); });
  }
  return state;
}

std::map<std::string, TaskState> SqlDestination::peek_watermarks(const TaskIdentity& identity) {
  std::map<std::string, TaskState> states;
  try {
    if (has_table(identity.state_table))
      briefly([&] { states = StateTable(session(), dialect(), identity).load_watermarks(); });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::permission_denied && error.code() != ErrorCode::column_not_found)
      throw;
  }
  return states;
}

std::vector<ColumnInfo> written_columns(const Layout& layout, bool staged) {
  std::vector<ColumnInfo> columns = layout.columns;
  if (!staged) columns.resize(layout.loaded);
  return columns;
}

}  // namespace rowlift::sql
