#include "connectors/postgres/destination.h"

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/transaction.h"
#include "connectors/sql/errors.h"
#include "connectors/sql/sql_destination.h"
#include "core/text.h"

namespace rowlift::postgres {
namespace {

class PostgresDestination final : public sql::SqlDestination {
 public:
  explicit PostgresDestination(const ConnectOptions& options)
      : connection_(options, sql::Role::destination),
        dialect_(connection_.flavor()),
        catalog_(connection_, dialect_) {}

  Capabilities capabilities() const override {
    return {.truncates = connection_.flavor().transactional_ddl,
            .locks_in_state_table = !connection_.flavor().advisory_locks};
  }
  std::string database_id() override { return catalog_.database_id(); }
  TableInfo describe(const TableName& name) override {
    catalog_.types().forget();
    return catalog_.describe(name);
  }

  void find_references(TableInfo& table, bool /*for_deleting*/) override {
    catalog_.find_references(table);
  }

  std::vector<TableLink> find_links(const std::vector<TableName>& tables) override {
    return catalog_.find_links(tables);
  }

  void check_access(const Layout& layout, const Access& access) override {
    const std::string oid = catalog_.oid_of(layout.table.name);
    const auto on_table = [&](const std::string& privilege) {
      return "has_table_privilege(" + oid + ", '" + privilege + "')";
    };
    const auto on_columns = [&](const std::string& privilege) {
      return "has_any_column_privilege(" + oid + ", '" + privilege + "')";
    };
    std::vector<std::pair<std::string, std::string>> needs = {{"INSERT", on_columns("INSERT")}};
    if (access.reads) needs.emplace_back("SELECT", on_columns("SELECT"));
    if (access.updates) needs.emplace_back("UPDATE", on_columns("UPDATE"));
    if (access.deletes) needs.emplace_back("DELETE", on_table("DELETE"));
    if (access.truncates) needs.emplace_back("TRUNCATE", on_table("TRUNCATE"));
    const bool needs_temporary = access.stages && connection_.flavor().full_catalog;
    const TextRow row =
        connection_
            .query("SELECT current_user, current_database(), " +
                   std::string(needs_temporary
                                   ? "has_database_privilege(current_database(), 'TEMPORARY')"
                                   : "true") +
                   ", " + join(needs, ", ", [](const auto& need) { return need.second; }))
            .at(0);

    const std::string to_user = " TO " + dialect_.name(sql::cell(row, 0)) + ";";
    Names missing;
    for (size_t at = 0; at < needs.size(); ++at) {
      if (row[3 + at] == "f") missing.push_back(needs[at].first);
    }
    if (!missing.empty()) {
      throw sql::missing_privileges(
          join(missing), layout.table.name.display(),
          "GRANT " + join(missing) + " ON " + dialect_.table(layout.table.name) + to_user +
              (contains(missing, "TRUNCATE")
                   ? " (or set clear_with: delete, which needs DELETE instead)"
                   : ""));
    }
    if (!sql::flag(row, 2)) {
      throw sql::missing_privileges(
          "TEMPORARY", "the database",
          "GRANT TEMPORARY ON DATABASE " + dialect_.name(sql::cell(row, 1)) + to_user);
    }
  }

  bool has_table(const TableName& name) override {
    return connection_.first_value("SELECT " + catalog_.oid_of(name)).has_value();
  }

  std::unique_ptr<Transaction> begin(const TaskIdentity& identity) override {
    return postgres::begin(connection_, dialect_, identity);
  }

 private:
  sql::Session& session() override { return connection_; }
  const sql::Dialect& dialect() const override { return dialect_; }

  void briefly(const std::function<void()>& work) override {
    if (!connection_.flavor().transactional_ddl) {
      // CockroachDB lifts a table's schema_locked only for a statement that runs alone.
      connection_.pin_session();
      return work();
    }
    try {
      connection_.run("BEGIN;" + connection_.pinned_settings());
      work();
      connection_.run("COMMIT");
    } catch (...) {
      connection_.roll_back();
      throw;
    }
  }

  Connection connection_;
  Dialect dialect_;
  Catalog catalog_;
};

}  // namespace

std::unique_ptr<Destination> connect_destination(const ConnectOptions& options) {
  return std::make_unique<PostgresDestination>(options);
}

}  // namespace rowlift::postgres
