#include "mysql/transaction.h"

#include "core/failure_point.h"
#include "core/text.h"
#include "mysql/catalog.h"
#include "mysql/named_locks.h"
#include "mysql/table_writer.h"
#include "sql/errors.h"
#include "sql/sql_destination.h"

namespace rowlift::mysql {
namespace {

// DDL commits here, so a transform's target is built under another name and renamed after COMMIT.
class MysqlTransaction final : public sql::SqlTransaction {
 public:
  MysqlTransaction(Connection& connection, const Dialect& dialect, const TaskIdentity& identity)
      : SqlTransaction(connection, dialect, identity),
        connection_(connection),
        dialect_(dialect),
        catalog_(connection, dialect),
        fresh_(beside_target("new")),
        retired_(beside_target("old")) {}

  ~MysqlTransaction() override {
    if (!committed_) connection_.tidy("ROLLBACK");
    // With the state committed, the staging table must stay: it tells the next run to forget that.
    if (building_ && !(committed_ && saved_state_)) connection_.tidy(drop_both());
    // The connection may go on to another transaction.
    if (connection_.server().full_featured) connection_.tidy("DO RELEASE_ALL_LOCKS()");
  }

  void start() {
    const Server& server = connection_.server();
    // DELETE with an alias needs a default database.
    if (server.database.empty())
      connection_.execute("USE " + dialect_.name(identity_.table.schema));
    // Otherwise INSERT ... SELECT would lock the rows that it reads.
    if (!server.logs_statements)
      connection_.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    connection_.execute("SET autocommit = 0");
    lock_task(identity_);
  }

  void lock_task(const TaskIdentity& identity) override {
    if (connection_.server().full_featured) {
      if (mysql::lock_task(connection_, identity, sql::kTaskLockSeconds)) return;
      throw sql::already_running(identity.task);
    }
    connection_.set_lock_timeout(sql::kTaskLockSeconds);
    if (!state_of(identity).lock_task()) throw sql::already_running(identity.task);
    connection_.set_lock_timeout(connection_.options().lock_timeout_seconds);
  }

  void take_turn(const TaskIdentity& identity, bool shared) override {
    if (connection_.server().full_featured ? lock_table(connection_, identity.table, shared)
                                           : state_of(identity).lock_table()) {
      return;
    }
    throw sql::no_turn(identity.table.display());
  }

  void adopt_history(const Layout& layout, const std::string& instant) override {
    restore_settings();
    SqlTransaction::adopt_history(layout, instant);
  }

  // A procedure may hide a COMMIT, which shows only in that the savepoint is gone.
  void execute(const std::string& statement) override {
    if (!std::exchange(ran_user_sql_, true))
      connection_.execute("SET @rowlift_sql_mode = @@sql_mode");
    const bool has_savepoints = connection_.server().full_featured;
    if (has_savepoints) connection_.execute("SAVEPOINT rowlift_hook");
    connection_.execute(statement);
    for (int status = 0; (status = mysql_next_result(connection_.handle())) >= 0;) {
      if (status > 0) connection_.fail();
      const ResultSet unread(mysql_store_result(connection_.handle()));
    }
    try {
      if (has_savepoints) connection_.execute("RELEASE SAVEPOINT rowlift_hook");
    } catch (const Error& error) {
      if (is_retryable(error.code())) throw;
      throw Error(ErrorCode::commit_unknown, "destination: the statement ended the transaction",
                  "Look at the destination table, and take COMMIT, ROLLBACK and DDL out of the "
                  "procedure.");
    }
  }

  void defer_keys() override {
    if (connection_.server().full_featured)
      connection_.execute("SET @rowlift_defers_keys = 1, foreign_key_checks = 0");
  }

  void check_deferred_keys(const std::vector<ForeignKey>& keys) override {
    if (!connection_.server().full_featured) return;
    connection_.execute("SET @rowlift_defers_keys = NULL, foreign_key_checks = 1");
    for (const ForeignKey& key : keys) {
      if (!connection_.has_row(dialect_.table(key.child) + " d WHERE NOT " +
                               dialect_.has_parent("d", key))) {
        continue;
      }
      throw Refusal("a row of " + key.child.display() +
                    " finds no parent through the foreign key " + key.name);
    }
  }

  void remove_leftovers(bool target_exists) override {
    if (!catalog_.has_table(fresh_) && !catalog_.has_table(retired_)) return;
    if (!target_exists && catalog_.has_table(identity_.state_table)) forget_state(identity_);
    connection_.execute(drop_both());
  }

  void create(const TableInfo& table, const TableInfo& existing) override {
    if (!connection_.server().full_featured) return create_in_place(table, existing);
    refuse_broken_views(table, existing);
    TableInfo fresh = table;
    fresh.name = fresh_;
    building_ = true;
    replaces_ = existing.exists;
    // LIKE keeps the indexes that an operator added.
    connection_.execute(table.exists ? "CREATE TABLE " + dialect_.table(fresh_) + " LIKE " +
                                           dialect_.table(table.name)
                                     : dialect_.create_table(fresh));
  }

  TableName created_name() const override {
    return connection_.server().full_featured ? fresh_ : identity_.table;
  }

  std::optional<int64_t> clear(const TablePart& part, bool /*truncate*/) override {
    return delete_all(part);
  }

  // AUTO_INCREMENT keeps ahead by itself.
  std::vector<std::string> check_sequences(const Layout& /*layout*/, bool /*advance*/) override {
    return {};
  }

  void commit() override {
    const std::string target = dialect_.table(identity_.table);
    reach_failure_point("before_commit");
    committed_ = connection_.publish("COMMIT");
    if (committed_ && !building_) return;
    reach_failure_point("before_rename");
    if (committed_ &&
        connection_.publish("RENAME TABLE " +
                            (replaces_ ? target + " TO " + dialect_.table(retired_) + ", " : "") +
                            dialect_.table(fresh_) + " TO " + target)) {
      if (replaces_) connection_.tidy(drop_both());
      building_ = false;
      return;
    }
    connection_.cut();
    settle_lost_commit([&] { return find_outcome(); });
  }

 private:
  std::unique_ptr<RowWriter> make_writer(const std::string& table, const Layout& layout,
                                         bool staged) override {
    restore_settings();
    return make_table_writer(connection_, dialect_, table, sql::written_columns(layout, staged),
                             staged, !staged && layout.table.has_triggers);
  }

  // Those that bear on a value, which pre_sql may have changed.
  void restore_settings() {
    if (!std::exchange(ran_user_sql_, false)) return;
    connection_.execute("SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = @rowlift_sql_mode");
  }

  TableName beside_target(const std::string& purpose) const {
    return {identity_.table.schema,
            "_rowlift_" + purpose + "_" + std::to_string(stable_hash(identity_.table.name))};
  }
  std::string drop_both() const {
    return "DROP TABLE IF EXISTS " + dialect_.table(fresh_) + ", " + dialect_.table(retired_);
  }

  void create_in_place(const TableInfo& table, const TableInfo& existing) {
    if (existing.exists) {
      throw Error(ErrorCode::unsupported_table,
                  "the query's columns differ from those of " + existing.name.display() +
                      ", and SingleStore cannot swap tables",
                  "Drop the table; the next run creates it anew.");
    }
    connection_.execute(dialect_.create_table(table));
    lock_task(identity_);  // That committed, and so let the locks go.
    take_turn(identity_, false);
  }

  void refuse_broken_views(const TableInfo& table, const TableInfo& existing) {
    for (const ColumnInfo& column : existing.columns) {
      if (position_of(table.columns, column.name)) continue;
      if (const Names views = catalog_.views_reading(existing.name, column.name); !views.empty()) {
        throw sql::server_error(ErrorCode::dependent_objects, sql::Role::destination,
                                "the query no longer returns the column " + column.name +
                                    ", which the view " + join(views) + " reads");
      }
    }
  }

  std::optional<bool> find_outcome() {
    if (!connection_.server().full_featured || (!saved_state_ && !building_)) return {};
    Connection second(connection_.options(), sql::Role::destination);
    // Once the task's lock is free, the first connection has finished whatever it was doing.
    constexpr int kWaitSeconds = 10;
    if (!mysql::lock_task(second, identity_, kWaitSeconds)) return {};
    if (building_) return !Catalog(second, dialect_).has_table(fresh_);
    return sql::StateTable(second, dialect_, saved_state_.value()).was_saved_by_this_run();
  }

  Connection& connection_;
  const Dialect& dialect_;
  Catalog catalog_;
  TableName fresh_;
  TableName retired_;
  bool building_ = false;
  bool replaces_ = false;
  bool committed_ = false;
  bool ran_user_sql_ = false;
};

}  // namespace

std::unique_ptr<Transaction> begin(Connection& connection, const Dialect& dialect,
                                   const TaskIdentity& identity) {
  auto transaction = std::make_unique<MysqlTransaction>(connection, dialect, identity);
  transaction->start();
  return transaction;
}

}  // namespace rowlift::mysql
