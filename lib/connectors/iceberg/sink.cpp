#include "connectors/iceberg/sink.h"

#include <algorithm>
#include <set>

#include "connectors/iceberg/table_schema.h"
#include "connectors/iceberg/target.h"
#include "connectors/iceberg/target_list.h"
#include "connectors/iceberg/types.h"
#include "connectors/iceberg/writer_lock.h"
#include "core/failure_point.h"

namespace rowlift::iceberg {
namespace {

class Sink final : public ChangeSink {
 public:
  explicit Sink(const SinkOptions& options) : catalog_(options) {
    pace_.interval = pace_.backlog_interval =
        std::max<std::chrono::milliseconds>(catalog_of(options).commit_interval, pace_.interval);
    pace_.bytes = catalog_of(options).commit_bytes;
    // Even a commit of no rows makes the catalog write the table's metadata anew.
    pace_.idle_interval = std::max(pace_.idle_interval, 3 * pace_.interval);
  }

  CommitPace pace() const override { return pace_; }

  TableInfo describe(const TableName& name) override {
    const std::optional<Table> table = catalog_.find(name);
    return table ? info_of(*table) : TableInfo{.name = name};
  }

  ColumnInfo derive_column(const std::string& name, const Type& from,
                           ColumnUse use) const override {
    return {name, value_type(parse_type(type_for(from, use.key_columns > 0)))};
  }

  std::vector<std::string> check(const TargetLayout& layout) override {
    formats();  // Without the library, stop before anything is created.
    if (!loaded_[catalog_.address_of(layout.table.name)].state) {
      check_target_list(catalog_, layout.table.name, layout.table.id);
    }
    if (!layout.table.exists) return check_schema(layout, nullptr);
    const Table table = catalog_.load(layout.table.name);
    refuse_rollback(table);
    return check_schema(layout, &table);
  }

  std::string create_statement(const TargetLayout& layout) const override {
    return spark_statement(layout);
  }

  bool is_empty(const TableName& name) override {
    const Table table = catalog_.load(name);
    return std::ranges::none_of(
        live_manifests(*formats().open_storage(table.storage_settings), table),
        [](const Manifest& manifest) { return manifest.at("content") == 0; });
  }

  std::optional<TargetState> load_state(const TableName& target) override {
    const std::optional<Table> table = catalog_.find(target);
    return (loaded_[catalog_.address_of(target)] = table ? Record::of(*table) : Record()).state;
  }

  void lock(const std::vector<TableName>& targets) override {
    for (const TableName& target : targets) {
      const std::string address = catalog_.address_of(target);
      writer_locks_.try_emplace(address, address, target.display());
    }
  }

  void create(const TargetLayout& layout) override {
    catalog_.create(layout.table.name, create_request(layout));
    const TableInfo made = describe(layout.table.name);
    if (made.unsupported.empty()) return;
    throw Error(ErrorCode::unsupported_table,
                "the new table " + made.name.display() + " " + made.unsupported,
                "Drop it, and change the catalog's defaults for new tables.");
  }

  void forget_state(const TableName& target) override {
    if (catalog_.find(target)) catalog_.revise(target, Record::removal);
    update_target_list(catalog_, target, "");
    loaded_.erase(catalog_.address_of(target));
  }

  std::unique_ptr<Target> open(const TargetLayout& layout) override {
    const std::string address = catalog_.address_of(layout.table.name);
    return std::make_unique<TableTarget>(catalog_, layout, loaded_[address],
                                         writer_locks_.at(address).name());
  }

  void commit(const std::vector<TargetCommit>& targets) override {
    for (const TargetCommit& each : targets) {
      auto& target = static_cast<TableTarget&>(*each.target);
      target.commit(each.state);
      reach_failure_point("table_delivered");
      const Table& table = target.table();
      if (listed_.insert(table.uuid).second) update_target_list(catalog_, table.name, table.uuid);
    }
  }

 private:
  Catalog catalog_;
  CommitPace pace_;
  std::map<std::string, WriterLock> writer_locks_;  // Both by the table's address.
  std::map<std::string, Record> loaded_;
  std::set<std::string> listed_;  // By uuid.
};

}  // namespace

std::optional<std::string> check_uri(const Endpoint& endpoint) {
  return complaint_of([&] { Address::parse(endpoint.uri); });
}

std::unique_ptr<ChangeSink> connect_sink(const SinkOptions& options) {
  return std::make_unique<Sink>(options);
}

}  // namespace rowlift::iceberg
