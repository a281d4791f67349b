#include "binlog/snapshot.h"

#include <chrono>
#include <numeric>
#include <thread>

#include "binlog/definitions.h"
#include "core/text.h"
#include "mysql/statement_reader.h"

namespace rowlift::binlog {
namespace {

constexpr size_t kBatchRows = 4096;
// Writers queue up behind a lock that is being waited for, so each attempt is short.
constexpr int kLockAttemptSeconds = 2;

// Keeps the tables from being written while it lives.
class WriteBarrier {
 public:
  WriteBarrier(mysql::Connection& connection, Names tables)
      : connection_(connection), tables_(std::move(tables)) {
    using Clock = std::chrono::steady_clock;
    const int patience = connection_.options().lock_timeout_seconds;
    const auto deadline = Clock::now() + std::chrono::seconds(patience);
    connection_.set_lock_timeout(kLockAttemptSeconds);
    while (!try_lock()) {
      if (Clock::now() > deadline) {
        throw Error(ErrorCode::lock_timeout,
                    "source: a long statement kept the snapshot from getting its brief lock",
                    "Start the pipeline when it has ended; SHOW PROCESSLIST lists it.");
      }
      std::this_thread::sleep_for(std::chrono::seconds(1));
    }
    connection_.set_lock_timeout(patience);
  }
  WriteBarrier(const WriteBarrier&) = delete;
  WriteBarrier& operator=(const WriteBarrier&) = delete;
  ~WriteBarrier() { connection_.tidy("UNLOCK TABLES"); }

 private:
  // The global lock comes first: it waits for no open transaction, so it deadlocks with none.
  bool try_lock() {
    const std::string each = join(tables_, ", ", [](const auto& table) { return table + " READ"; });
    for (const std::string& lock :
         {std::string("FLUSH TABLES WITH READ LOCK"), "LOCK TABLES " + each}) {
      try {
        connection_.execute(lock);
        return true;
      } catch (const Error& error) {
        const ErrorCode code = error.code();
        if (code == ErrorCode::lock_timeout || code == ErrorCode::transaction_conflict)
          return false;
        if (code != ErrorCode::permission_denied && code != ErrorCode::access_denied) throw;
      }
    }
    throw Error(ErrorCode::permission_denied,
                "source: the user may not take the brief lock that starts a snapshot",
                "Grant RELOAD ON *.*, or LOCK TABLES on the followed databases, to " +
                    connection_.server().user + ".");
  }

  mysql::Connection& connection_;
  Names tables_;
};

class ConsistentSnapshot final : public Snapshot {
 public:
  ConsistentSnapshot(mysql::Connection& control, ServerLog& log,
                     const std::vector<TableRequest>& requests)
      : connection_(control.options(), sql::Role::source), dialect_(connection_.server()) {
    Definitions definitions(control);
    Names names;
    for (const TableRequest& request : requests) {
      tables_.push_back(definitions.describe(request.name));
      if (!contains(names, dialect_.table(request.name)))
        names.push_back(dialect_.table(request.name));
    }
    place_ =
        connection_.server().mariadb ? begin_on_mariadb(log) : begin_locked(control, log, names);
    // From here on no ALTER can run. One that slipped in could lie on either side of the place.
    for (const std::string& name : names) connection_.query("SELECT 1 FROM " + name + " LIMIT 1");
    for (const SourceTable& table : tables_) {
      if (definitions.describe(table.name).definition == table.definition) continue;
      throw Error(ErrorCode::transaction_conflict,
                  "source: " + table.name.display() + " was altered as its snapshot started",
                  "Nothing was committed. Run the pipeline again.");
    }
    place_ = log.dated(place_);
  }

  SourceTable table(size_t table) const override { return tables_[table]; }

  Position position(size_t table) const override {
    return {{place_.offset(), 0}, place_.token(), tables_[table].definition};
  }

  std::unique_ptr<Reader> read(size_t table) override {
    const SourceTable& source = tables_[table];
    std::vector<Type> types;
    for (const ColumnInfo& column : source.columns) types.push_back(column.type);
    std::vector<size_t> every(types.size());
    std::iota(every.begin(), every.end(), 0);
    mysql::Statement select =
        connection_.prepare("SELECT " + dialect_.list(names_of(source.columns)) + " FROM " +
                            dialect_.table(source.name));
    return std::make_unique<mysql::StatementReader>(connection_, std::move(select), types, every,
                                                    kBatchRows);
  }

 private:
  void begin() {
    connection_.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    connection_.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
  }

  // MariaDB knows each snapshot's place in the log, so it needs no lock.
  LogPlace begin_on_mariadb(const ServerLog& log) {
    begin();
    LogPlace place{log.server()};
    for (const TextRow& row : connection_.query("SHOW STATUS LIKE 'binlog_snapshot_%'")) {
      if (row[0] == "Binlog_snapshot_file") place.file = sql::cell(row, 1);
      if (row[0] == "Binlog_snapshot_position") place.byte = std::stoull(sql::cell(row, 1));
    }
    return place;
  }

  LogPlace begin_locked(mysql::Connection& control, ServerLog& log, const Names& names) {
    const WriteBarrier barrier(control, names);
    begin();
    return log.head();
  }

  mysql::Connection connection_;
  mysql::Dialect dialect_;
  std::vector<SourceTable> tables_;
  LogPlace place_;
};

}  // namespace

std::unique_ptr<Snapshot> take_snapshot(mysql::Connection& control, ServerLog& log,
                                        const std::vector<TableRequest>& tables) {
  return std::make_unique<ConsistentSnapshot>(control, log, tables);
}

}  // namespace rowlift::binlog
