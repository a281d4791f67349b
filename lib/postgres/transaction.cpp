#include "postgres/transaction.h"

#include <chrono>
#include <thread>

#include "core/failure_point.h"
#include "core/text.h"
#include "postgres/copy_writer.h"
#include "postgres/sequences.h"
#include "sql/errors.h"
#include "sql/sql_destination.h"

namespace rowlift::postgres {
namespace {

std::string lock_key(const std::string& name) {
  return std::to_string(static_cast<int64_t>(stable_hash("rowlift\n" + name) >> 1));
}

class PostgresTransaction final : public sql::SqlTransaction {
 public:
  PostgresTransaction(Connection& connection, const Dialect& dialect, const TaskIdentity& identity)
      : SqlTransaction(connection, dialect, identity), connection_(connection), dialect_(dialect) {}
  ~PostgresTransaction() override { connection_.roll_back(); }

  void start() {
    if (!connection_.flavor().advisory_locks) return start_with_lock_rows();
    // The money format follows the locale, so it is pinned where that leaves amounts as they are.
    std::string statements = "BEGIN ISOLATION LEVEL READ COMMITTED;" +
                             connection_.pinned_settings() +
                             "SET CONSTRAINTS ALL IMMEDIATE; SELECT set_config('lc_monetary', 'C', "
                             "true) WHERE scale(0::money::numeric) = 2;";
    if (PQserverVersion(connection_.handle()) >= 140000) {
      // Without this a killed client keeps its locks until its statement ends. Windows lacks it.
      statements +=
          "SELECT set_config('client_connection_check_interval', '200', true) WHERE "
          "strpos(version(), 'linux') > 0;";
    }
    lock_task_after(statements, identity_);
  }

  void lock_task(const TaskIdentity& identity) override { lock_task_after("", identity); }

  void take_turn(const TaskIdentity& identity, bool shared) override {
    const Error timed_out = sql::no_turn(identity.table.display());
    if (!connection_.flavor().advisory_locks) {
      if (!state_of(identity).lock_table()) throw Error(timed_out);
      return;
    }
    id_ = sql::cell(rows_of(wait_for_lock("SELECT txid_current(), pg_advisory_xact_lock" +
                                              std::string(shared ? "_shared(" : "(") +
                                              lock_key(dialect_.table(identity.table)) + ")",
                                          timed_out))
                        .at(0),
                    0);
  }

  void adopt_history(const Layout& layout, const std::string& instant) override {
    restore_settings();
    SqlTransaction::adopt_history(layout, instant);
  }

  void execute(const std::string& statement) override {
    ran_user_sql_ = true;
    const ExecStatusType status = PQresultStatus(connection_.run(statement).back().get());
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) return;
    connection_.interrupt(true);
    throw sql::server_error(ErrorCode::query_failed, sql::Role::destination,
                            "COPY cannot use STDIN or STDOUT here");
  }

  void defer_keys() override {
    if (connection_.flavor().full_catalog) connection_.run("SET CONSTRAINTS ALL DEFERRED");
  }
  void check_deferred_keys(const std::vector<ForeignKey>& /*keys*/) override {
    if (connection_.flavor().full_catalog) connection_.run("SET CONSTRAINTS ALL IMMEDIATE");
  }

  std::optional<Refusal> attempt(const std::function<void()>& work) override {
    emptied_.clear();
    return connection_.attempt(work);
  }

  void create(const TableInfo& table, const TableInfo& existing) override {
    Names statements = {dialect_.create_table(table)};
    if (existing.exists) {
      statements.insert(statements.begin(), "DROP TABLE " + dialect_.table(existing.name));
      for (const TextRow& grant : grants(existing, table))
        statements.push_back(sql::cell(grant, 0));
    }
    connection_.run(join(statements, ";"));
    if (connection_.flavor().transactional_ddl) emptied_ = dialect_.table(table.name);
  }

  TableName created_name() const override { return identity_.table; }

  void remove_leftovers(bool /*target_exists*/) override {}  // A rollback leaves none.

  std::optional<int64_t> clear(const TablePart& part, bool truncate) override {
    if (!truncate) return delete_all(part);
    connection_.run("TRUNCATE " + dialect_.table(part.table));
    emptied_ = dialect_.table(part.table);
    return {};
  }

  std::vector<std::string> check_sequences(const Layout& layout, bool advance) override {
    if (!connection_.flavor().full_catalog) return {};
    return postgres::check_sequences(connection_, dialect_, layout, advance);
  }

  void commit() override {
    reach_failure_point("before_commit");
    if (connection_.commit()) return;
    connection_.interrupt(true);
    settle_lost_commit([&] { return find_outcome(); });
  }

 private:
  std::unique_ptr<RowWriter> make_writer(const std::string& table, const Layout& layout,
                                         bool staged) override {
    restore_settings();
    CopyWriter::Target target{
        .columns = sql::written_columns(layout, staged),
        .numbered = staged,
        .wire_rows = layout.wire_rows,
        .checks_late = !connection_.flavor().full_catalog || (!staged && layout.table.checks_late)};
    target.table_and_columns = table + " (" + dialect_.list(names_of(target.columns)) +
                               (staged ? ", " + sql::kOrdinal : "") + ")";
    const bool partitioned = layout.table.partitioned;
    return std::make_unique<CopyWriter>(connection_, std::move(target), [this, table, partitioned] {
      return emptied_ == table && !partitioned;
    });
  }

  // Those that bear on a value, which pre_sql may have changed.
  void restore_settings() {
    if (!std::exchange(ran_user_sql_, false)) return;
    connection_.run(
        "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, MDY'; SET LOCAL client_encoding = "
        "'UTF8'");
  }

  // Sends `statements` first, in the same round trip.
  void lock_task_after(const std::string& statements, const TaskIdentity& identity) {
    const std::string short_wait = statements + connection_.lock_timeout(sql::kTaskLockSeconds);
    const std::string long_wait =
        connection_.lock_timeout(connection_.options().lock_timeout_seconds);
    if (connection_.flavor().advisory_locks) {
      const std::string key = lock_key(dialect_.table(identity.table) + "\n" + identity.task);
      wait_for_lock(short_wait + "SELECT pg_advisory_xact_lock(" + key + ");" + long_wait,
                    sql::already_running(identity.task));
      return;
    }
    connection_.run(short_wait);
    if (!state_of(identity).lock_task()) throw sql::already_running(identity.task);
    connection_.run(long_wait);
  }

  Result wait_for_lock(const std::string& statements, const Error& timed_out) {
    try {
      return std::move(connection_.run(statements).back());
    } catch (const Error& error) {
      if (error.code() != ErrorCode::lock_timeout) throw;
      throw timed_out;
    }
  }

  void start_with_lock_rows() {
    // By default CockroachDB has no temporary tables, and commits before it creates one.
    connection_.run(
        "SELECT set_config(name, CASE name WHEN 'autocommit_before_ddl' THEN 'off' ELSE 'on' END, "
        "false) FROM pg_settings "
        "WHERE name IN ('autocommit_before_ddl', 'experimental_enable_temp_tables')");
    lock_task_after("BEGIN;" + connection_.pinned_settings(), identity_);
  }

  // Statements that give the new table the old one's grants and owner.
  sql::Rows grants(const TableInfo& old, const TableInfo& table) {
    const std::string name = dialect_.string(dialect_.table(old.name));
    if (!connection_.flavor().full_catalog) {
      return connection_.query("SELECT concat('GRANT ', privilege_type, ' ON ', " + name +
                               ", ' TO ', quote_ident(grantee)) "
                               "FROM information_schema.table_privileges WHERE table_schema = " +
                               dialect_.string(old.name.schema) +
                               " AND table_name = " + dialect_.string(old.name.name));
    }
    const std::string columns =
        join(table.columns, ", ", [&](const auto& column) { return dialect_.string(column.name); });
    return connection_.query(
        "SELECT concat('GRANT ', privilege_type, part, ' ON ', " + name +
        ", ' TO ', CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, "
        "CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), 1 FROM (SELECT relacl AS acl, '' "
        "AS part FROM pg_class WHERE oid = " +
        name +
        "::regclass UNION ALL SELECT attacl, ' (' || quote_ident(attname) || ')' FROM pg_attribute "
        "WHERE attrelid = " +
        name + "::regclass AND attname IN (" + columns +
        ")) lists, aclexplode(acl) UNION ALL SELECT concat('ALTER TABLE ', " + name +
        ", ' OWNER TO ', relowner::regrole), 2 FROM pg_class WHERE oid = " + name +
        "::regclass ORDER BY 2");
  }

  std::optional<bool> find_outcome() {
    Connection second(connection_.options(), sql::Role::destination);
    if (id_.empty()) {
      if (saved_state_ && sql::StateTable(second, dialect_, *saved_state_).was_saved_by_this_run())
        return true;
      return {};
    }
    for (int tries = 0; tries < 100; ++tries) {
      const auto status = second.first_value("SELECT txid_status(" + id_ + ")");
      if (status != "in progress")
        return status ? std::optional(status == "committed") : std::nullopt;
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    return {};
  }

  Connection& connection_;
  const Dialect& dialect_;
  std::string id_;
  bool ran_user_sql_ = false;
  std::string emptied_;  // The table that COPY may freeze rows in, until a savepoint is set.
};

}  // namespace

std::unique_ptr<Transaction> begin(Connection& connection, const Dialect& dialect,
                                   const TaskIdentity& identity) {
  auto transaction = std::make_unique<PostgresTransaction>(connection, dialect, identity);
  transaction->start();
  return transaction;
}

}  // namespace rowlift::postgres
