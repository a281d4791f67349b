#include "connectors/mysql/sink.h"

#include "connectors/mysql/catalog.h"
#include "connectors/mysql/destination.h"
#include "connectors/mysql/named_locks.h"
#include "connectors/mysql/table_writer.h"
#include "connectors/sql/sink_connection.h"
#include "connectors/sql/sql_destination.h"

namespace rowlift::mysql {
namespace {

class MysqlSink final : public sql::SinkConnection {
 public:
  explicit MysqlSink(const ConnectOptions& options)
      : connection_(options, sql::Role::destination),
        dialect_(connection_.server()),
        catalog_(connection_, dialect_) {
    // Otherwise looking for a missing key would lock the gap where it belongs.
    if (!connection_.server().logs_statements) {
      connection_.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    }
  }

  sql::Session& session() override { return connection_; }
  const sql::Dialect& dialect() const override { return dialect_; }
  std::unique_ptr<Destination> connect_destination() const override {
    return mysql::connect_destination(connection_.options());
  }

  TableInfo describe(const TableName& name) override {
    if (!name.schema.empty() && !has_schema(name.schema)) return {.name = name};
    TableInfo table = catalog_.describe(name);
    table.id.clear();
    // DELETE with an alias needs a default database.
    if (table.exists && connection_.server().database.empty()) {
      connection_.execute("USE " + dialect_.name(table.name.schema));
    }
    return table;
  }

  std::string comment_of(const TableName& name) override {
    return connection_
        .first_value("SELECT TABLE_COMMENT FROM information_schema.TABLES WHERE TABLE_SCHEMA = " +
                     dialect_.string(name.schema) +
                     " AND TABLE_NAME = " + dialect_.string(name.name))
        .value_or("");
  }

  std::string stamp_of(const TableName& name) override {
    std::string text =
        sql::cell(connection_.query("SHOW CREATE TABLE " + dialect_.table(name)).at(0), 1);
    // The next id is among the table's options, which follow the line that closes its columns.
    const size_t counter = text.find(" AUTO_INCREMENT=", text.find("\n)"));
    if (counter != std::string::npos) text.erase(counter, text.find(' ', counter + 1) - counter);
    return text;
  }

  // Any statement keeps its metadata lock until the transaction ends. This one writes no row.
  // Without IGNORE, MariaDB would miss the other columns.
  std::string hold_definition(const TableName& name, const std::string& column) override {
    connection_.execute("INSERT IGNORE INTO " + dialect_.table(name) + " (" +
                        dialect_.name(column) + ") SELECT NULL FROM DUAL WHERE FALSE");
    return stamp_of(name);
  }

  // No task can have a name with a slash.
  bool lock(const TableName& name) override {
    return lock_task(connection_, {.task = "/pipeline", .table = name}, sql::kTaskLockSeconds);
  }

  void require_schema(const std::string& schema) override {
    if (has_schema(schema)) return;
    connection_.execute("CREATE DATABASE IF NOT EXISTS " + dialect_.name(schema));
  }

  std::string create_statement(const TableInfo& table, const std::string& comment) const override {
    return dialect_.create_table(table) + " COMMENT=" + dialect_.string(comment) + ";";
  }

  bool alters_in_transaction() const override { return false; }

  std::unique_ptr<RowWriter> writer(const std::string& table,
                                    const std::vector<ColumnInfo>& columns,
                                    bool numbered) override {
    return make_table_writer(connection_, dialect_, table, columns, numbered);
  }

  std::string delete_joined(const sql::Join& join, const std::string& where) const override {
    return "DELETE " + index_hint(join) + "d FROM " + dialect_.joined(join) + " WHERE " + where;
  }

 private:
  bool has_schema(const std::string& schema) {
    return connection_.has_row("information_schema.SCHEMATA WHERE SCHEMA_NAME = " +
                               dialect_.string(schema));
  }

  Connection connection_;
  Dialect dialect_;
  Catalog catalog_;
};

}  // namespace

std::unique_ptr<ChangeSink> connect_sink(const ConnectOptions& options) {
  return sql::make_sink(std::make_unique<MysqlSink>(options));
}

}  // namespace rowlift::mysql
