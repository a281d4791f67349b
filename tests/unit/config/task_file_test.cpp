#include "config/task_file.h"

#include <catch2/catch.hpp>

#include "task_folder.h"

namespace rowlift {
namespace {

using Names = std::vector<std::string>;

TEST_CASE_METHOD(TaskFolder, "the shortest task takes every default") {
  const TaskSpec loaded = spec(task("load_mode: append"));
  CHECK(loaded.name == "nightly");
  CHECK(loaded.task_type == TaskType::table_copy);
  CHECK(loaded.load_mode == LoadMode::append);
  CHECK(loaded.source.endpoint.uri == "postgres://etl@db/shop");
  CHECK(loaded.destination.endpoint.scheme == "mysql");
  CHECK(loaded.source.selection.table == TableName{"", "orders"});
  CHECK(loaded.destination.table == TableName{"", "copy"});
  CHECK(loaded.destination.state_table == TableName{"", "_rowlift_state"});
  CHECK(loaded.source.timezone.is_utc());
  CHECK(loaded.limits.lock_timeout_seconds == 60);
  CHECK(loaded.source.parallel == 1);
  CHECK(loaded.destination.sync_sequences);
  CHECK_FALSE((loaded.errors.skip_bad_rows || loaded.errors.ignore_drift ||
               loaded.errors.zero_dates_to_null || loaded.destination.in_database ||
               loaded.limits.batch_size || loaded.errors.rejects_file));
}

TEST_CASE_METHOD(TaskFolder, "every key of an upsert reaches the specification") {
  const TaskSpec loaded = spec(task(R"(name: orders
load_mode: upsert
primary_key_columns: id
incremental_column: updated_at
lookback_seconds: 300
column_map: {itemId: item_id}
on_row_error: skip
max_failed_rows: 0
rejects_file: out/{run_id}.jsonl
on_schema_drift: ignore
on_destination_reset: continue
zero_dates: null
min_rows: 1_000
sync_sequences: No
lock_timeout_seconds: "5"
batch_size: 100
state_table: etl.state)",
                                    R"(table: Order Items
  columns: [id, itemId, 'a"b']
  where: id > 5 -- recent
  timezone: Europe/Paris
  parallel: 4)"));
  CHECK(loaded.name == "orders");
  CHECK(loaded.primary_key_columns == Names{"id"});
  CHECK(loaded.watermark.column == "updated_at");
  CHECK(loaded.watermark.lookback_seconds == 300);
  CHECK(loaded.destination.column_map.at("itemId") == "item_id");
  CHECK((loaded.errors.skip_bad_rows && loaded.errors.ignore_drift &&
         loaded.errors.zero_dates_to_null));
  CHECK(loaded.errors.max_failed_rows == 0);
  CHECK(loaded.errors.rejects_file == folder / "out/{run_id}.jsonl");
  CHECK(loaded.watermark.on_destination_reset == OnDestinationReset::resume);
  CHECK(loaded.limits.min_rows == 1000);
  CHECK_FALSE(loaded.destination.sync_sequences);
  CHECK(loaded.limits.lock_timeout_seconds == 5);
  CHECK(loaded.limits.batch_size == 100);
  CHECK(loaded.destination.state_table == TableName{"etl", "state"});
  CHECK(loaded.source.selection.table == TableName{"", "Order Items"});
  CHECK(loaded.source.selection.columns == Names{"id", "itemId", "a\"b"});
  CHECK(loaded.source.selection.where == "id > 5");
  CHECK(loaded.source.timezone.name() == "Europe/Paris");
  CHECK(loaded.source.parallel == 4);
}

TEST_CASE_METHOD(TaskFolder, "a history table has its own columns or the user's") {
  const std::string keys =
      "load_mode: historical_upsert\nnatural_key_columns: id\ntracked_columns: [a, b]\n";
  const HistorySpec automatic = spec(task(keys + "current_expired_date: NULL")).history;
  CHECK(automatic.tracked_columns == Names{"a", "b"});
  CHECK(automatic.effective_date_column == "row_effective_dt");
  CHECK_FALSE((automatic.custom_columns || automatic.current_expired_date));

  const HistorySpec custom = spec(task(keys + R"(history_columns_mode: custom
is_current_column: active
effective_date_column: since
expired_date_column: until
current_expired_date: 9999-12-31 23:59:59
expire_missing: true)"))
                                 .history;
  CHECK((custom.custom_columns && custom.expire_missing));
  CHECK(Names{custom.is_current_column, custom.effective_date_column, custom.expired_date_column} ==
        Names{"active", "since", "until"});
  CHECK(custom.current_expired_date == "9999-12-31 23:59:59");
}

TEST_CASE_METHOD(TaskFolder, "a transform without a destination URI runs in the source") {
  const TaskSpec loaded = spec(R"(task_type: sql_transform
load_mode: full_refresh
primary_key_columns: id
clear_with: delete
source: {uri: "postgres://etl:pw@db/shop", query: SELECT 1 AS id;}
destination: {table: one})");
  CHECK(loaded.task_type == TaskType::sql_transform);
  CHECK((loaded.destination.in_database && loaded.destination.clear_with_delete));
  CHECK(loaded.destination.endpoint.uri == "postgres://etl@db/shop");
  CHECK(loaded.destination.endpoint.password == "pw");
  CHECK(loaded.source.selection.query == "SELECT 1 AS id");
}

TEST_CASE_METHOD(TaskFolder, "a query file is found beside the task, decoded and expanded") {
  variables["DAY"] = "2024-01-31";
  write("q.sql", "\xEF\xBB\xBFSELECT '$${x}'\r\nWHERE d = '${DAY}';\r\n-- done\r\n");
  const TaskSpec loaded = spec(task("load_mode: append", "query_file: q.sql"));
  CHECK(loaded.task_type == TaskType::sql_extract_load);
  CHECK(loaded.source.selection.query == "SELECT '${x}'\nWHERE d = '2024-01-31'");
}

TEST_CASE_METHOD(TaskFolder, "a default stands in for an unset or empty variable") {
  variables = {{"EMPTY", ""}, {"LIMIT", "7"}, {"NESTED", "${LIMIT}"}};
  const TaskSpec loaded =
      spec(task("load_mode: ${EMPTY:-append}\nmin_rows: ${LIMIT:-1}\nname: ${NESTED}",
                "table: t\n  where: ${FILTER:-}"));
  CHECK(loaded.load_mode == LoadMode::append);
  CHECK(loaded.limits.min_rows == 7);
  CHECK(loaded.name == "${LIMIT}");
  CHECK(loaded.source.selection.where.empty());
}

TEST_CASE_METHOD(TaskFolder, "allow_unset skips only what needs a variable or a secret") {
  const std::string yaml = task("load_mode: ${MODE}\nprimary_key_columns: ${KEY}",
                                "table: ${TABLE}\n  password_file: absent", "${URI}");
  CHECK(load(yaml).problems.size() == 5);
  options.allow_unset = true;
  CHECK(problems(yaml) == "");
  CHECK_THAT(only_problem(task("load_mode: append", "table: t", "oracle://u:${PW}@db/x")),
             Catch::Contains("unsupported engine 'oracle'"));
}

}  // namespace
}  // namespace rowlift
