#include "connectors/mysql/destination.h"

#include "connectors/mysql/catalog.h"
#include "connectors/mysql/rebuild.h"
#include "connectors/mysql/transaction.h"
#include "connectors/sql/errors.h"
#include "connectors/sql/sql_destination.h"
#include "core/text.h"

namespace rowlift::mysql {
namespace {

class MysqlDestination final : public sql::SqlDestination {
 public:
  explicit MysqlDestination(const ConnectOptions& options)
      : connection_(options, sql::Role::destination),
        dialect_(connection_.server()),
        catalog_(connection_, dialect_) {}

  Capabilities capabilities() const override {
    return {.locks_in_state_table = !connection_.server().full_featured,
            .swaps_tables = connection_.server().full_featured};
  }
  std::string database_id() override { return connection_.server().id; }
  TableInfo describe(const TableName& name) override {
    TableInfo table = catalog_.describe(name);
    if (table.made_by_transform && connection_.server().full_featured)
      table.not_copied = what_a_copy_lacks(connection_, table.name);
    return table;
  }
  bool has_table(const TableName& name) override { return catalog_.has_table(name); }

  void find_references(TableInfo& table, bool for_deleting) override {
    catalog_.find_references(table, for_deleting);
  }

  std::vector<TableLink> find_links(const std::vector<TableName>& tables) override {
    return catalog_.find_links(tables);
  }

  // Preparing a statement checks it against every grant and role, and runs nothing.
  void check_access(const Layout& layout, const Access& access) override {
    if (!connection_.server().in_utc) refuse_instants(layout);
    if (!connection_.server().full_featured) return;
    const std::string table = dialect_.table(layout.table.name);
    const std::string column = dialect_.name(layout.columns[layout.loaded - 1].name);
    Names missing;
    if (!may("INSERT INTO " + table + " (" + column + ") VALUES (?)"))
      missing.emplace_back("INSERT");
    if (access.reads && !may("SELECT " + column + " FROM " + table)) missing.emplace_back("SELECT");
    const std::string updated =
        layout.history && position_of(layout.table.columns, layout.history->flag.name)
            ? dialect_.name(layout.history->flag.name)
            : column;
    if (access.updates && !may("UPDATE " + table + " SET " + updated + " = ?"))
      missing.emplace_back("UPDATE");
    if (access.deletes && !may("DELETE FROM " + table)) missing.emplace_back("DELETE");
    if (!missing.empty()) refuse(join(missing), layout.table.name.display(), table);
    if (access.stages && !may("CREATE TEMPORARY TABLE " +
                              dialect_.temporary_name(layout.table.name, "_rowlift_probe") +
                              " (id int PRIMARY KEY)")) {
      refuse("CREATE TEMPORARY TABLES", "the database " + layout.table.name.schema,
             dialect_.name(layout.table.name.schema) + ".*");
    }
    if (access.deletes && !catalog_.sees_references(layout.table)) {
      throw Error(ErrorCode::permission_denied,
                  "the destination's user cannot see whether a foreign key points at " +
                      layout.table.name.display() +
                      ", so a delete could harm the rows of another table",
                  "Run: " + grant("REFERENCES", dialect_.name(layout.table.name.schema) + ".*") +
                      " That shows the user the database's keys, and none of its rows.");
    }
  }

  std::unique_ptr<Transaction> begin(const TaskIdentity& identity) override {
    return mysql::begin(connection_, dialect_, identity);
  }

 private:
  sql::Session& session() override { return connection_; }
  const sql::Dialect& dialect() const override { return dialect_; }
  void briefly(const std::function<void()>& work) override { work(); }  // Each statement commits.

  // The session cannot leave its cluster's zone, in which the server would read each value.
  static void refuse_instants(const Layout& layout) {
    std::vector<ColumnInfo> written = layout.columns;
    if (layout.history)
      written.insert(written.end(), {layout.history->effective, layout.history->expired});
    for (const ColumnInfo& column : written) {
      if (column.type.kind != Kind::timestamp_tz) continue;
      throw Error(ErrorCode::unsupported_table,
                  "the column " + column.name + " of " + layout.table.name.display() +
                      " is a TIMESTAMP, whose values SingleStore would shift by its time zone",
                  "Make it a DATETIME, or run the cluster in UTC.");
    }
  }

  bool may(const std::string& statement) {
    try {
      connection_.prepare(statement);
      return true;
    } catch (const Error& error) {
      if (is_retryable(error.code())) throw;
      return error.code() != ErrorCode::permission_denied;
    }
  }

  std::string grant(const std::string& privileges, const std::string& object) const {
    const std::string& user = connection_.server().user;
    const size_t at = user.rfind('@');
    return "GRANT " + privileges + " ON " + object + " TO " + dialect_.name(user.substr(0, at)) +
           "@" + dialect_.name(user.substr(at + 1)) + ";";
  }

  [[noreturn]] void refuse(const std::string& privileges, const std::string& shown,
                           const std::string& object) const {
    throw sql::missing_privileges(privileges, shown, grant(privileges, object));
  }

  Connection connection_;
  Dialect dialect_;
  Catalog catalog_;
};

}  // namespace

std::unique_ptr<Destination> connect_destination(const ConnectOptions& options) {
  return std::make_unique<MysqlDestination>(options);
}

}  // namespace rowlift::mysql
