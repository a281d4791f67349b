#include "mysql/source.h"

#include <algorithm>

#include "core/text.h"
#include "mysql/address.h"
#include "mysql/catalog.h"
#include "mysql/statement_reader.h"
#include "mysql/types.h"
#include "sql/errors.h"
#include "sql/sql_source.h"

namespace rowlift::mysql {
namespace {

// What the sources of one snapshot share.
struct SharedSnapshot {
  explicit SharedSnapshot(const ConnectOptions& options) : connection(options, sql::Role::source) {}

  Connection connection;
  bool taken = false;
};

class MysqlSource final : public sql::SqlSource {
 public:
  explicit MysqlSource(std::shared_ptr<SharedSnapshot> snapshot)
      : snapshot_(std::move(snapshot)),
        connection_(snapshot_->connection),
        dialect_(connection_.server()),
        server_(connection_.server()) {
    server_.stores_zero_dates = true;  // Whatever its mode is now.
  }

  TableList list_tables(const std::string& schema) override {
    return Catalog(connection_, dialect_).list_tables(schema);
  }
  std::vector<TableLink> find_links(const std::vector<TableName>& tables) override {
    return Catalog(connection_, dialect_).find_links(tables);
  }
  std::optional<int64_t> estimate_rows() override {
    const TableName& table = selection_.table.value();
    const std::string schema = table.schema.empty() ? "DATABASE()" : dialect_.string(table.schema);
    return parse_integer(
        connection_
            .first_value("SELECT table_rows FROM information_schema.tables WHERE table_schema = " +
                         schema + " AND table_name = " + dialect_.string(table.name))
            .value_or(""));
  }
  std::unique_ptr<Source> sibling() override { return std::make_unique<MysqlSource>(snapshot_); }

  SourceInfo describe(const Selection& selection) override {
    selection_ = selection;
    const Address address = Address::parse(connection_.options().endpoint.uri);
    info_.server = (address.socket.empty() ? address.host + ":" + std::to_string(address.port)
                                           : address.socket) +
                   "/" + address.database;
    info_.database_id = server_.id;
    info_.clock = server_.clock;
    if (!server_.full_featured)
      info_.warnings.emplace_back("SingleStore reads at READ COMMITTED, not in one snapshot");
    if (selection.table) {
      describe_table(*selection.table);
    } else {
      info_.columns = result_columns(connection_.prepare(query({})));
    }
    if (!selection.expressions.empty()) {
      for (const ColumnInfo& column :
           result_columns(connection_.prepare(select(expression_list()))))
        info_.columns.push_back(column);
      adopt_expressions();
    }
    return info_;
  }

  // A query stays unwrapped where it can, since MariaDB ignores a derived table's ORDER BY.
  std::string statement(const ReadRequest& request) const override {
    return is_verbatim(request) ? query(request.filter) : SqlSource::statement(request);
  }

  std::vector<std::unique_ptr<Reader>> open(const ReadRequest& request) override {
    take_snapshot();
    Statement prepared = connection_.prepare(statement(request));
    std::vector<Type> fields;
    std::vector<ColumnInfo> result = result_columns(prepared);
    for (const ColumnInfo& column : result) {
      const auto described = position_of(info_.columns, column.name);
      if (!described) refuse_changed_columns();
      fields.push_back(info_.columns[*described].type);
      // A derived table may widen a type, but never turns it into another sort.
      if (is_fixed_width(fields.back().kind) != is_fixed_width(column.type.kind) &&
          !is_number(fields.back().kind) && !is_number(column.type.kind)) {
        refuse_changed_columns();
      }
    }
    std::vector<size_t> wanted;
    for (const size_t column : request.columns) {
      const auto at = position_of(result, info_.columns[column].name);
      if (!at) refuse_changed_columns();
      wanted.push_back(*at);
    }
    std::vector<std::unique_ptr<Reader>> readers;
    readers.push_back(std::make_unique<StatementReader>(connection_, std::move(prepared), fields,
                                                        wanted, request.batch_rows));
    return readers;
  }

 private:
  sql::Session& session() override { return connection_; }
  const sql::Dialect& dialect() const override { return dialect_; }

  void take_snapshot() override {
    if (std::exchange(snapshot_->taken, true) || !server_.full_featured) return;
    connection_.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    connection_.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
  }

  bool is_verbatim(const ReadRequest& request) const {
    return !selection_.table && selection_.expressions.empty() && request.keeps_order &&
           request.filter.keeps_all();
  }

  void describe_table(const TableName& name) {
    const TableInfo table = Catalog(connection_, dialect_).outline(name);
    if (!table.exists) throw sql::table_not_found(sql::Role::source, table.name.display());
    choose_columns(table.columns);
    for (ColumnInfo& column : info_.columns)
      column.type.allows_zero_dates = is_calendar(column.type.kind);
    info_.indexes = table.indexes;
    info_.table_id = table.id;
    // Checks `where`, and that the catalog did not leave out columns that the user may not read.
    connection_.prepare(
        select(selection_.columns.empty() ? "*" : dialect_.list(names_of(info_.columns))));
  }

  std::vector<ColumnInfo> result_columns(const Statement& statement) const {
    const ResultSet result(mysql_stmt_result_metadata(statement.get()));
    if (!result)
      throw sql::server_error(ErrorCode::query_failed, sql::Role::source,
                              "the query is not one that returns rows");
    std::vector<ColumnInfo> columns;
    while (const MYSQL_FIELD* field = mysql_fetch_field(result.get()))
      columns.push_back({field->name, type_of(*field, server_)});
    return columns;
  }

  std::shared_ptr<SharedSnapshot> snapshot_;
  Connection& connection_;
  Dialect dialect_;
  Server server_;
};

}  // namespace

std::unique_ptr<Source> connect_source(const ConnectOptions& options) {
  return std::make_unique<MysqlSource>(std::make_shared<SharedSnapshot>(options));
}

}  // namespace rowlift::mysql
