#include "connectors/postgres/sink.h"

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/copy_writer.h"
#include "connectors/postgres/destination.h"
#include "connectors/sql/sink_connection.h"
#include "connectors/sql/sql_destination.h"
#include "core/text.h"

namespace rowlift::postgres {
namespace {

class PostgresSink final : public sql::SinkConnection {
 public:
  explicit PostgresSink(const ConnectOptions& options)
      : connection_(options, sql::Role::destination),
        dialect_(Flavor{.transactional_ddl = false}),  // So that a stage outlasts a commit.
        catalog_(connection_, dialect_) {
    require_pipelines(connection_);
    connection_.pin_session();
    // The source forgets what is acknowledged, so a commit must be on disk. A stage has no
    // statistics; its rows are looked up one by one, whatever the size of the target.
    connection_.run(
        "SELECT set_config('synchronous_commit', 'local', false) WHERE "
        "current_setting('synchronous_commit') = 'off';"
        "SELECT set_config('lc_monetary', 'C', false) WHERE scale(0::money::numeric) = 2;"
        "SET default_transaction_isolation = 'read committed'; SET jit = off;"
        "SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off;"
        "SET enable_seqscan = off");
    // Without this a killed client keeps its locks until its statement ends. Windows lacks it.
    connection_.run(
        "SELECT set_config(name, '200', false) FROM pg_settings WHERE name = "
        "'client_connection_check_interval' AND strpos(version(), 'linux') > 0");
  }

  sql::Session& session() override { return connection_; }
  const sql::Dialect& dialect() const override { return dialect_; }
  std::unique_ptr<Destination> connect_destination() const override {
    return postgres::connect_destination(connection_.options());
  }

  TableInfo describe(const TableName& name) override {
    TableInfo table = catalog_.describe(name);
    table.id = table.id.substr(table.id.rfind('/') + 1);  // The oid alone.
    return table;
  }

  std::string comment_of(const TableName& name) override {
    return connection_
        .first_value("SELECT obj_description(" + catalog_.oid_of(name) + ", 'pg_class')")
        .value_or("");
  }

  std::string stamp_of(const TableName& name) override {
    return connection_.first_value(stamp_query(name)).value_or("");
  }

  std::string hold_definition(const TableName& name, const std::string& /*column*/) override {
    const std::vector<Result> results = connection_.run(
        "LOCK TABLE ONLY " + dialect_.table(name) + " IN ROW EXCLUSIVE MODE; " + stamp_query(name));
    return sql::cell(rows_of(results.back()).at(0), 0);
  }

  bool lock(const TableName& name) override {
    const uint64_t key = stable_hash("rowlift pipeline\n" + dialect_.table(name)) >> 1;
    try {
      connection_.run(connection_.lock_timeout(sql::kTaskLockSeconds) + "SELECT pg_advisory_lock(" +
                      std::to_string(key) + ")");
      return true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::lock_timeout) throw;
      return false;
    }
  }

  // IF NOT EXISTS would need the privilege even when the schema is there.
  void require_schema(const std::string& schema) override {
    if (connection_.has_row("pg_namespace WHERE nspname = " + dialect_.string(schema))) return;
    connection_.run("CREATE SCHEMA IF NOT EXISTS " + dialect_.name(schema));
  }

  std::string create_statement(const TableInfo& table, const std::string& comment) const override {
    return dialect_.create_table(table) + ";\nCOMMENT ON TABLE " + dialect_.table(table.name) +
           " IS " + dialect_.string(comment) + ";";
  }

  bool alters_in_transaction() const override { return true; }

  std::unique_ptr<RowWriter> writer(const std::string& table,
                                    const std::vector<ColumnInfo>& columns,
                                    bool numbered) override {
    CopyWriter::Target target{.columns = columns, .numbered = numbered};
    target.table_and_columns = table + " (" + dialect_.list(names_of(columns)) +
                               (numbered ? ", " + sql::kOrdinal : "") + ")";
    return std::make_unique<CopyWriter>(connection_, std::move(target), [] { return false; });
  }

  std::string delete_joined(const sql::Join& join, const std::string& where) const override {
    return dialect_.delete_from(join.table) + " USING " + join.temporary + " s WHERE " + join.on +
           " AND " + where;
  }

 private:
  std::string stamp_query(const TableName& name) const {
    return "SELECT ROW(c.oid, relrowsecurity, relforcerowsecurity, relhasrules, ARRAY(SELECT "
           "ROW(attname, atttypid, atttypmod, attnotnull, attcollation, attidentity, attgenerated) "
           "FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum), ARRAY(SELECT "
           "indexrelid FROM pg_index WHERE indrelid = c.oid AND indisunique ORDER BY 1))::text "
           "FROM pg_class c WHERE c.oid = " +
           catalog_.oid_of(name);
  }

  Connection connection_;
  Dialect dialect_;
  Catalog catalog_;
};

}  // namespace

std::unique_ptr<ChangeSink> connect_sink(const ConnectOptions& options) {
  return sql::make_sink(std::make_unique<PostgresSink>(options));
}

}  // namespace rowlift::postgres
