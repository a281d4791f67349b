#include "connectors/clickhouse/sink.h"

#include "connectors/clickhouse/stage.h"
#include "connectors/clickhouse/target.h"
#include "core/error.h"

namespace rowlift::clickhouse {
namespace {

class Sink final : public ChangeSink {
 public:
  explicit Sink(const ConnectOptions& options) : session_(options) {}

  // Each commit makes a part, and the server spends as much on merging small ones as on inserting.
  CommitPace pace() const override { return {.bytes = size_t{256} << 20}; }

  TableInfo describe(const TableName& name) override {
    return session_.catalog.describe(qualified(name)).info;
  }

  ColumnInfo derive_column(const std::string& name, const Type& from, ColumnUse) const override {
    ColumnInfo column = parse_column(name, type_for(from), session_.catalog.years());
    column.nullable = true;
    return column;
  }

  std::vector<std::string> check(const TargetLayout& layout) override {
    if (layout.table.exists) check_schema(session_.catalog.describe(layout.table.name), layout);
    return {};
  }

  std::string create_statement(const TargetLayout& layout) const override {
    return clickhouse::create_statement(layout);
  }

  bool is_empty(const TableName& name) override {
    return session_.catalog.is_empty(qualified(name));
  }

  std::optional<TargetState> load_state(const TableName& target) override {
    return session_.ledger.load(qualified(target)).state;
  }

  void lock(const std::vector<TableName>& targets) override {
    std::vector<TableName> names;
    names.reserve(targets.size());
    for (const TableName& target : targets) names.push_back(qualified(target));
    session_.ledger.claim(names);
    settle_stages(session_.client, session_.catalog, session_.ledger, names);
  }

  // lock() has made the database, for the state table.
  void create(const TargetLayout& layout) override {
    session_.client.execute(create_statement(layout));
  }

  void forget_state(const TableName& target) override {
    session_.ledger.save({{qualified(target), Record()}});
    session_.ledger.confirm();
  }

  std::unique_ptr<Target> open(const TargetLayout& layout) override {
    return std::make_unique<TableTarget>(session_, layout);
  }

  void commit(const std::vector<TargetCommit>& targets) override {
    TableTarget::commit(session_, targets);
  }

 private:
  TableName qualified(const TableName& name) const { return session_.catalog.qualified(name); }

  Session session_;
};

}  // namespace

std::optional<std::string> check_uri(const Endpoint& endpoint) {
  return complaint_of([&] { Address::parse(endpoint); });
}

std::unique_ptr<ChangeSink> connect_sink(const ConnectOptions& options) {
  return std::make_unique<Sink>(options);
}

}  // namespace rowlift::clickhouse
