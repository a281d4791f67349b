#include "postgres/source.h"

#include <deque>

#include "core/calendar.h"
#include "core/text.h"
#include "postgres/catalog.h"
#include "postgres/striped_reader.h"
#include "sql/sql_source.h"

namespace rowlift::postgres {
namespace {

using sql::cell;
using sql::flag;

// The type and modifier of each column of a result.
using Shape = std::vector<std::pair<uint32_t, int>>;

Shape shape_of(const Result& result) {
  Shape shape;
  for (int at = 0; at < PQnfields(result.get()); ++at) {
    shape.emplace_back(PQftype(result.get(), at), PQfmod(result.get(), at));
  }
  return shape;
}

// What the sources of one snapshot share.
struct SharedSnapshot {
  explicit SharedSnapshot(const ConnectOptions& options) : connection(options, sql::Role::source) {}

  Connection connection;
  Names lockable;
  bool taken = false;
  std::string exported;
  std::deque<Connection> others;
};

class PostgresSource final : public sql::SqlSource {
 public:
  explicit PostgresSource(std::shared_ptr<SharedSnapshot> snapshot)
      : snapshot_(std::move(snapshot)),
        connection_(snapshot_->connection),
        dialect_(connection_.flavor()),
        catalog_(connection_, dialect_) {}

  TableList list_tables(const std::string& schema) override { return catalog_.list_tables(schema); }
  std::vector<TableLink> find_links(const std::vector<TableName>& tables) override {
    return catalog_.find_links(tables);
  }
  std::optional<int64_t> estimate_rows() override {
    const std::string oid = catalog_.oid_of(selection_.table.value());
    return parse_integer(
        connection_.first_value("SELECT reltuples::bigint FROM pg_class WHERE oid = " + oid)
            .value_or(""));
  }
  std::unique_ptr<Source> sibling() override { return std::make_unique<PostgresSource>(snapshot_); }

  // Its transaction ends before the run waits for its locks, so that the rows come from after that.
  SourceInfo describe(const Selection& selection) override {
    selection_ = selection;
    info_.server = connection_.address();
    info_.sends_wire_rows = connection_.flavor().binary_copy;
    if (selection.table && !selection.columns.empty()) {
      // The user may lack the right to read the other columns.
      const TableInfo table = catalog_.describe(*selection.table);
      if (table.exists) choose_columns(table.columns);
    }
    wanted_ = info_.columns.empty() ? "*" : dialect_.list(names_of(info_.columns));
    if (!selection.expressions.empty()) wanted_ += ", " + expression_list();
    std::string statements = begin() + probe() + "; SELECT now(), " +
                             catalog_.database_id_expression() + "; " + locks_query();
    if (selection.table) statements += "; " + table_queries(*selection.table);
    std::vector<Result> results = connection_.run(statements + "; ROLLBACK");
    results.erase(results.begin(), results.end() - (selection.table ? 7 : 4));

    shape_ = shape_of(results[0]);
    info_.columns.clear();
    for (const auto& [id, modifier] : shape_) {
      const int at = static_cast<int>(info_.columns.size());
      info_.columns.push_back({PQfname(results[0].get(), at), catalog_.types().find(id, modifier)});
    }
    const TextRow server = rows_of(results[1]).at(0);
    info_.clock = parse_timestamp(cell(server, 0)).value_or(ParsedTime{timestamp_now()}).micros;
    info_.database_id = cell(server, 1);
    for (const TextRow& table : rows_of(results[2])) note_locked(table);
    if (selection.table)
      note_table(rows_of(results[3]).at(0), rows_of(results[4]), rows_of(results[5]));
    adopt_expressions();
    return info_;
  }

  std::vector<std::unique_ptr<Reader>> open(const ReadRequest& request) override {
    take_snapshot();
    if (shape_of(connection_.run(probe()).back()) != shape_) refuse_changed_columns();

    std::vector<Type> types;
    Names expressions;
    for (const size_t column : request.columns) {
      const Type& type = types.emplace_back(info_.columns[column].type);
      const bool as_is = request.wire_rows || codec_of(type).has_value();
      expressions.push_back(as_is ? value_of(column) : dialect_.as_text(type, value_of(column)));
    }

    std::vector<std::unique_ptr<Reader>> readers;
    for (const std::string& slice : slices(info_.splits_reads ? request.parallel : 1)) {
      Connection& connection = readers.empty() ? connection_ : join_snapshot(readers.size() - 1);
      readers.push_back(std::make_unique<CopyReader>(
          connection, select(join(expressions), request.filter, slice), types, request));
    }
    return readers;
  }

 private:
  sql::Session& session() override { return connection_; }
  const sql::Dialect& dialect() const override { return dialect_; }

  // A snapshot taken while waiting for a lock would find a table that was reloaded meanwhile empty.
  void take_snapshot() override {
    if (std::exchange(snapshot_->taken, true)) return;
    const Names& tables = snapshot_->lockable;
    connection_.run(begin() +
                    (tables.empty() ? "" : "LOCK TABLE " + join(tables) + " IN ACCESS SHARE MODE"));
  }

  std::string begin() const {
    return "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;" + connection_.pinned_settings();
  }
  std::string probe() const { return select(wanted_) + " LIMIT 0"; }

  // The tables behind a view or a query are those that planning it has locked.
  std::string locks_query() const {
    if (!connection_.flavor().full_catalog) return "SELECT 1 WHERE false";
    return "SELECT oid, oid::regclass, row_security_active(oid), has_table_privilege(oid, "
           "'SELECT') AND has_schema_privilege(relnamespace, 'USAGE') "
           "FROM pg_class WHERE relkind IN ('r', 'p') AND oid = ANY (ARRAY(SELECT relation FROM "
           "pg_lock_status() "
           "WHERE pid = pg_backend_pid() AND relation >= 16384))";
  }

  std::string table_queries(const TableName& table) const {
    return "SELECT oid, relkind, relhassubclass FROM pg_class WHERE oid = " +
           catalog_.oid_of(table) +
           "; SELECT attnum, attname, attnotnull FROM pg_attribute WHERE attnum > 0 AND attrelid "
           "= " +
           catalog_.oid_of(table) + "; " + catalog_.indexes_query(table);
  }

  void note_locked(const TextRow& table) {
    info_.locked_tables.push_back(info_.database_id + "/" + cell(table, 0));
    if (flag(table, 3)) snapshot_->lockable.push_back("ONLY " + cell(table, 1));
    if (flag(table, 2)) {
      info_.warnings.push_back("row-level security on " + cell(table, 1) +
                               " may hide rows from the source's user");
    }
  }

  void note_table(const TextRow& table, const sql::Rows& columns, const sql::Rows& indexes) {
    info_.table_id = info_.database_id + "/" + cell(table, 0);
    const bool stores_rows = (cell(table, 1) == "r" || cell(table, 1) == "m") && !flag(table, 2);
    info_.splits_reads = stores_rows && connection_.flavor().full_catalog &&
                         PQserverVersion(connection_.handle()) >= kScansPageRanges;
    // Neither a key nor NOT NULL binds the children of an inheritance parent or a foreign table.
    if (!stores_rows && cell(table, 1) != "p") return;
    std::map<int64_t, std::string> names;
    for (const TextRow& column : columns) {
      names[std::stoll(cell(column, 0))] = cell(column, 1);
      if (const auto at = position_of(info_.columns, cell(column, 1)))
        info_.columns[*at].nullable = !flag(column, 2);
    }
    info_.indexes = Catalog::indexes(indexes, names);
  }

  // Conditions that divide the table's pages into ranges, open at both ends.
  Names slices(int count) {
    if (count == 1) return {""};
    const TextRow row = connection_
                            .query("SELECT pg_export_snapshot(), pg_relation_size(" +
                                   catalog_.oid_of(selection_.table.value()) +
                                   ") / current_setting('block_size')::int")
                            .at(0);
    snapshot_->exported = cell(row, 0);
    const int64_t pages = std::stoll(cell(row, 1));
    const auto start = [&](int slice) {
      return "'(" + std::to_string(pages * slice / count) + ",0)'";
    };
    Names conditions;
    for (int slice = 0; slice < count; ++slice) {
      conditions.push_back("ctid >= " + start(slice) +
                           (slice + 1 < count ? " AND ctid < " + start(slice + 1) : ""));
    }
    return conditions;
  }

  Connection& join_snapshot(size_t number) {
    std::deque<Connection>& others = snapshot_->others;
    if (number < others.size()) return others[number];
    Connection& connection = others.emplace_back(connection_.options(), sql::Role::source);
    connection.run(begin() + "SET TRANSACTION SNAPSHOT " + dialect_.string(snapshot_->exported));
    return connection;
  }

  std::shared_ptr<SharedSnapshot> snapshot_;
  Connection& connection_;
  Dialect dialect_;
  Catalog catalog_;
  std::string wanted_;
  Shape shape_;
};

}  // namespace

std::unique_ptr<Source> connect_source(const ConnectOptions& options) {
  return std::make_unique<PostgresSource>(std::make_shared<SharedSnapshot>(options));
}

}  // namespace rowlift::postgres
