#include <algorithm>

#include "connectors/sql/sql_target.h"
#include "core/calendar.h"
#include "core/failure_point.h"
#include "core/text.h"

namespace rowlift::sql {
namespace {

// The comment of a table that a pipeline created goes on with its write mode and the time.
const std::string kMark = "rowlift:pipeline:v1:";
constexpr size_t kGatheredBytes = size_t{16} << 20;  // For all targets together.

std::string name_of(WriteMode mode) { return mode == WriteMode::append ? "append" : "upsert"; }

Names key_of(const TargetLayout& layout) {
  Names key;
  for (const size_t at : layout.key) key.push_back(layout.columns[at].name);
  return key;
}

void check_indexes(const TargetLayout& layout) {
  const std::string table = layout.table.name.display();
  const Names key = key_of(layout);
  const auto matches_key = [&](const Index& index) {
    return index.is_key() && same_set(index.columns, key);
  };
  if (layout.mode == WriteMode::upsert && std::ranges::none_of(layout.table.indexes, matches_key)) {
    throw Error(ErrorCode::no_unique_index,
                table + " has no unique index on exactly (" + join(key) + "), which upsert needs",
                "Create one, or use writeMode: append.");
  }
}

class SqlSink final : public ChangeSink, SqlTarget::Owner {
 public:
  explicit SqlSink(std::unique_ptr<SinkConnection> connection)
      : connection_(std::move(connection)), dialect_(connection_->dialect()) {}

  TableInfo describe(const TableName& name) override {
    TableInfo table = connection_->describe(name);
    if (!table.exists) return table;
    const std::string comment = connection_->comment_of(table.name);
    table.made_by_pipeline = comment.starts_with(kMark);
    if (table.made_by_pipeline) table.id = comment;  // Which a dump and restore keeps.
    return table;
  }

  ColumnInfo derive_column(const std::string& name, const Type& from,
                           ColumnUse use) const override {
    return dialect_.derive_column(name, from, use);
  }

  std::vector<std::string> check(const TargetLayout& layout) override {
    const TableInfo& table = layout.table;
    if (!table.exists) return {};
    const std::string name = table.name.display();
    if (table.made_by_pipeline && !table.id.starts_with(kMark + name_of(layout.mode))) {
      throw Error(ErrorCode::unsupported_table,
                  name + " was created for another write mode than " + name_of(layout.mode),
                  "Choose another target, or drop the table and run `rowlift state reset`.");
    }
    // An update or a delete that a policy forbids changes no row, and gives no error.
    if (table.filters_rows && layout.mode == WriteMode::upsert) {
      throw Error(ErrorCode::permission_denied,
                  name + " has row-level security, which could keep its rows from being changed",
                  "Give the sink's user BYPASSRLS, or make that user the table's owner and turn "
                  "FORCE ROW LEVEL SECURITY off.");
    }
    check_indexes(layout);
    check_access(layout);
    const auto entry = PositionTable(*connection_, table.name).load();
    if (entry && entry->has_rows && is_empty(table.name)) {
      throw Error(ErrorCode::destination_reset,
                  name + " has been emptied or created anew since the pipeline last wrote to it",
                  "Run `rowlift state reset` to load it again, or `rowlift state adopt` to go on "
                  "without the old rows.");
    }
    if (table.outbound.empty()) return {};
    return {name +
            " has foreign keys, which may refuse rows: changes are applied table by table, not in "
            "the source's order"};
  }

  std::string create_statement(const TargetLayout& layout) const override {
    TableInfo table{.name = layout.table.name, .columns = layout.columns};
    if (!layout.key.empty()) table.indexes.push_back({.columns = key_of(layout)});
    const std::string created_at = text_of(Kind::timestamp, {timestamp_now(), {}});
    return connection_->create_statement(table, kMark + name_of(layout.mode) + ":" + created_at);
  }

  bool is_empty(const TableName& name) override {
    return !connection_->session().has_row(dialect_.table(name));
  }

  std::optional<TargetState> load_state(const TableName& target) override {
    const auto entry = PositionTable(*connection_, target).load();
    return entry ? std::optional(entry->state) : std::nullopt;
  }

  void lock(const std::vector<TableName>& targets) override {
    for (const TableName& target : targets) {
      if (connection_->lock(target)) continue;
      throw Error(ErrorCode::locked, "another pipeline is writing to " + target.display(),
                  "Stop it first. Its lock goes when its connection does.");
    }
  }

  void create(const TargetLayout& layout) override {
    connection_->require_schema(layout.table.name.schema);
    connection_->session().execute(create_statement(layout));
  }

  void forget_state(const TableName& target) override {
    PositionTable(*connection_, target).forget();
  }

  std::unique_ptr<Target> open(const TargetLayout& layout) override {
    checker_.reset();
    auto target = std::make_unique<SqlTarget>(*connection_, layout, static_cast<Owner&>(*this));
    targets_.push_back(target.get());
    return target;
  }

  void commit(const std::vector<TargetCommit>& targets) override {
    for (const TargetCommit& each : targets) own(each.target).save(each.state);
    reach_failure_point("positions_saved");
    connection_->commit();
    gathered_bytes_ = 0;
    std::ranges::for_each(targets_, &SqlTarget::transaction_ended);
    for (const TargetCommit& each : targets)
      own(each.target).committed(each.state.position.change_id);
  }

 private:
  static SqlTarget& own(Target* target) { return dynamic_cast<SqlTarget&>(*target); }

  Destination& checker() {
    if (!checker_) checker_ = connection_->connect_destination();
    return *checker_;
  }

  void check_access(const TargetLayout& layout) {
    const bool merges = layout.mode == WriteMode::upsert;
    checker().check_access(
        {.table = layout.table, .columns = layout.columns, .loaded = layout.columns.size()},
        {.reads = true, .updates = merges, .deletes = merges, .stages = merges});
  }

  TableInfo describe_with_references(const TableName& name) override {
    TableInfo table = checker().describe(name);
    checker().find_references(table, true);
    return table;
  }

  bool awaits_snapshot(const TableName& name) const override {
    return std::ranges::any_of(targets_, [&](const SqlTarget* target) {
      return target->name() == name && !target->has_position();
    });
  }

  void note_gathered(size_t bytes) override {
    gathered_bytes_ += bytes;
    if (gathered_bytes_ < kGatheredBytes) return;
    for (SqlTarget* target : targets_) target->flush();
    gathered_bytes_ = 0;
  }

  std::unique_ptr<SinkConnection> connection_;
  const Dialect& dialect_;
  std::unique_ptr<Destination> checker_;
  std::vector<SqlTarget*> targets_;  // None is destroyed while another is written to.
  size_t gathered_bytes_ = 0;
};

}  // namespace

std::unique_ptr<ChangeSink> make_sink(std::unique_ptr<SinkConnection> connection) {
  return std::make_unique<SqlSink>(std::move(connection));
}

}  // namespace rowlift::sql
