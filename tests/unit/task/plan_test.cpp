// The planner, from a task file and two definitions. No server takes part.

#include "task/plan/plan.h"

#include "../config/task_folder.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/types.h"

namespace rowlift {
namespace {

using Catch::Matchers::Contains;
using Places = std::vector<size_t>;

ColumnInfo column_of(const std::string& name, uint32_t type, bool nullable = true) {
  return {.name = name, .type = postgres::built_in_type(type).value(), .nullable = nullable};
}

// Both sides start with the same three columns, and a primary key on the first.
class Planner : public TaskFolder {
 public:
  Planner() {
    source.columns = table.columns = {column_of("id", postgres::kInt4, false),
                                      column_of("name", postgres::kText),
                                      column_of("stamp", postgres::kTimestamp)};
    source.indexes = table.indexes = {{.columns = {"id"}, .primary = true, .unique = true}};
  }

  Plan plan(const std::string& keys) const {
    const TaskSpec task_spec = spec(task(keys));
    return make_plan({task_spec, source, table, capabilities,
                      std::bind_front(&postgres::Dialect::derive_column, &dialect_),
                      [&](const AddColumns& added) {
                        return dialect_.add_columns(added.table, added.columns);
                      }});
  }

  // "code: message hint".
  std::string refusal(const std::string& keys) const {
    try {
      plan(keys);
    } catch (const Error& error) {
      return std::string(name_of(error.code())) + ": " + error.what() + " " + error.hint();
    }
    return "planned";
  }

  SourceInfo source;
  TableInfo table{.name = {"sales", "copy"}, .exists = true, .id = "copy"};
  Capabilities capabilities{.transactional_ddl = true};

 private:
  postgres::Dialect dialect_{postgres::Flavor{}};
};

const std::string kRefresh = "load_mode: full_refresh";
const std::string kUpsert = "load_mode: upsert\nprimary_key_columns: id";
const std::string kHistory =
    "load_mode: historical_upsert\nnatural_key_columns: id\ntracked_columns: name";

TEST_CASE_METHOD(Planner, "each mode becomes a way to write", "[plan]") {
  const std::string incremental = "load_mode: incremental\nincremental_column: stamp";
  CHECK(plan("load_mode: append").write.method == Write::append);
  CHECK(plan(kRefresh).write.method == Write::replace);
  CHECK(plan(kUpsert).write.method == Write::merge);
  CHECK(plan(incremental).write.method == Write::append);
  CHECK(plan(incremental).incremental == 2U);
  CHECK(plan(incremental + "\nprimary_key_columns: id").write.key == Places{0});
  CHECK_FALSE(plan(kRefresh).write.stages);
  CHECK(plan(kUpsert).write.stages);
}

TEST_CASE_METHOD(Planner, "a refresh truncates only where that is safe", "[plan]") {
  CHECK(plan(kRefresh).write.truncates);
  SECTION("not where it would commit") { capabilities.transactional_ddl = false; }
  SECTION("not past a policy") { table.filters_rows = true; }
  SECTION("not a table that another refers to") {
    table.inbound = {{.child = {"sales", "lines"}, .parent_columns = {"id"}}};
    CHECK(plan(kRefresh).write.replaces_by_key);
    CHECK(plan(kRefresh).write.key == Places{0});
  }
  CHECK_FALSE(plan(kRefresh).write.truncates);
  CHECK(plan(kRefresh).write.access.deletes);
}

TEST_CASE_METHOD(Planner, "columns are paired by name, in the source's order", "[plan]") {
  table.columns = {column_of("STAMP", postgres::kTimestamp), column_of("id", postgres::kInt8)};
  CHECK_THAT(refusal(kRefresh), Contains("schema_drift") && Contains(R"(ADD COLUMN "name" text)"));
  const Plan lenient = plan(kRefresh + "\non_schema_drift: ignore");
  CHECK(names_of(lenient.write.columns) == Names{"id", "STAMP"});
  CHECK(lenient.request.columns == Places{0, 2});
  CHECK(lenient.warnings.size() == 1);
}

TEST_CASE_METHOD(Planner, "a table that cannot take the rows is refused", "[plan]") {
  std::string code;
  SECTION("missing") {
    table.exists = false;
    code = "table_not_found";
  }
  SECTION("the source itself") {
    source.table_id = table.id;
    code = "same_table";
  }
  SECTION("with no index on the key") {
    table.indexes.clear();
    code = "no_unique_index";
  }
  SECTION("with a column that nothing fills") {
    table.columns.push_back(column_of("tenant", postgres::kText, false));
    code = "missing_column";
  }
  SECTION("with a type that does not convert") {
    table.columns[2] = column_of("stamp", postgres::kUuid);
    code = "type_mismatch";
  }
  CHECK_THAT(refusal(kUpsert), Catch::Matchers::StartsWith(code + ": "));
}

TEST_CASE_METHOD(Planner, "repeats are looked for only where the source may have them", "[plan]") {
  const std::string stamped = kUpsert + "\nincremental_column: stamp";
  CHECK_FALSE(plan(stamped).write.key_may_repeat);
  source.indexes.clear();
  const Plan ranked = plan(stamped);
  CHECK(ranked.write.key_may_repeat);
  CHECK(ranked.request.columns.at(ranked.write.rank.value()) == 2);
}

TEST_CASE_METHOD(Planner, "keys are read apart only if the rows do not bring them all", "[plan]") {
  const std::string deleting = kUpsert + "\ndelete_missing: true";
  CHECK(plan(deleting).write.finds_missing);
  CHECK_FALSE(plan(deleting).key_scan);
  const Plan stamped = plan(deleting + "\nincremental_column: stamp");
  CHECK_FALSE(stamped.write.finds_missing);
  REQUIRE(stamped.key_scan);
  CHECK(stamped.key_scan->request.columns == Places{0, 2});
}

TEST_CASE_METHOD(Planner, "a history table gains its columns, and needs room for versions",
                 "[plan]") {
  CHECK_THAT(refusal(kHistory), Contains("history_conflict"));
  table.indexes.clear();
  const Plan history = plan(kHistory);
  CHECK(history.write.history.value().tracked == Places{1});
  CHECK(contains_all(names_of(history.added_columns),
                     {"is_current", "row_effective_dt", "row_expired_dt"}));
}

TEST_CASE_METHOD(Planner, "rows pass undecoded only between equal types", "[plan]") {
  source.sends_wire_rows = true;
  CHECK(plan(kRefresh).write.wire_rows);
  table.columns[0] = column_of("id", postgres::kInt8);
  CHECK_FALSE(plan(kRefresh).write.wire_rows);
}

}  // namespace
}  // namespace rowlift
