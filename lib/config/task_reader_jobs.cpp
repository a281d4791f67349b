// The keys of TaskReader that go beyond one whole table in one transaction.

#include "config/placeholders.h"
#include "config/sql_text.h"
#include "config/task_reader.h"

namespace rowlift::config {
namespace {

constexpr int64_t kDefaultDeletedPercent = 50;

bool has_placeholder(const std::string& text) { return text.find(kTablePlaceholder) != text.npos; }

}  // namespace

void TaskReader::refuse_unused(std::string_view key, const std::string& cause,
                               const std::string& hint) {
  const Value* value = settings_.known(key);
  if (value != nullptr && !value->inherited)
    problems_.add(value->key_at, std::string(key) + " " + cause, hint);
}

void TaskReader::read_name(bool listed) {
  // Tables of one name in two schemas need two names.
  const std::string table =
      (holds_schema(spec_.destination.table.display()) ? std::string(kSchemaPlaceholder) + "."
                                                       : "") +
      std::string(kTablePlaceholder);
  spec_.name = listed || spec_.source.has_wildcard ? table : file_.stem().string();
  const Value* written = settings_.written("name");
  if (listed && written != nullptr) {
    // One that waits for a variable must not look like another task's.
    spec_.name = "line " + std::to_string(written->at.line) + " " + table;
  }
  with_value("name", [&](const Value& name) {
    check_name(name.text);
    const bool is_shared = name.inherited || spec_.source.has_wildcard;
    spec_.name = is_shared && !has_placeholder(name.text) ? name.text + "." + table : name.text;
  });
  spec_.depends_on = settings_.names("depends_on");
  if (!listed) refuse_unused("depends_on", "is not used outside a tasks list", "remove it");
  refuse_unused("tasks", "cannot stand inside a task", "move its entries to the outer list");
}

void TaskReader::read_wildcard() {
  const std::optional<TableName>& table = spec_.source.selection.table;
  with_value("source.table", [&](const Value& name) {
    spec_.source.has_wildcard = table && has_wildcard(name.text);
    if (table && table->schema.find('*') != std::string::npos && name.text[0] != '"' &&
        name.text[0] != '`') {
      refuse("has a wildcard in its schema", "give each schema an entry of its own under tasks");
    }
  });
  spec_.source.exclude = settings_.names("source.exclude");
  if (table && !spec_.source.has_wildcard) {
    refuse_unused("source.exclude", "is not used without a wildcard in source.table",
                  "remove it, or write the table as in sales.*");
  }
  with_value("destination.table", [&](const Value& name) {
    if (spec_.source.has_wildcard && !has_placeholder(name.text)) {
      refuse("names one table, but source.table is a wildcard",
             "put {table} in it, as in 'warehouse.{table}'");
    }
    if (!spec_.source.selection.query.empty() && has_placeholder(name.text)) {
      refuse("holds {table}, but the source is a query", "name the table in that task");
    }
  });
  for (const char* key : {"name", "destination.table", "rejects_file"}) {
    with_value(key, [&](const Value& value) {
      if (!spec_.source.selection.query.empty() && holds_schema(value.text))
        refuse("holds {schema}, but the source is a query", "write it out in that task");
    });
  }
}

void TaskReader::read_narrowing() {
  Selection& selection = spec_.source.selection;
  with_value("source.expressions", [&](const Value& map) {
    for (size_t at = 0; at < map.sql.size(); ++at) {
      selection.expressions.push_back(
          {map.names[at], read_sql("source.expressions", map.sql[at], "source",
                                   [](std::string_view sql) { return single_statement(sql); })});
    }
  });
  with_value("destination.where", [&](const Value& where) {
    spec_.destination.where =
        read_sql("destination.where", where.sql.front(), "destination", condition);
  });
  // The destination reads its slice in UTC. A source that read the same condition in another zone
  // would not send all the rows that the slice has just lost.
  if (may_depend_on_zone(spec_.destination.where)) selection.timezone = "UTC";
  if (!spec_.destination.where.empty() && settings_.is("clear_with", "truncate")) {
    refuse_unused("clear_with", "cannot be truncate with destination.where",
                  "remove it: a slice is cleared with DELETE");
  }
  selection.is_ordered = has_order_by(selection.query);
  selection.watermark_places = find_watermark_places(selection.query);
  if (selection.watermark_places.empty() || settings_.written("incremental_column") != nullptr)
    return;
  for (const char* key : {"source.query", "source.query_file"}) {
    with_value(key, [](const Value& /*query*/) {
      refuse("holds :watermark, but the task has no incremental_column",
             "add one, in a mode that keeps a watermark");
    });
  }
}

void TaskReader::read_deletes() {
  spec_.delete_missing = settings_.is("delete_missing", "true");
  spec_.limits.max_deleted_percent = settings_.number("max_deleted_percent");
  if (spec_.delete_missing && !spec_.limits.max_deleted_percent)
    spec_.limits.max_deleted_percent = kDefaultDeletedPercent;
  const char* removal = spec_.load_mode == LoadMode::upsert ? "delete_missing" : "expire_missing";
  if (settings_.known("load_mode") != nullptr && settings_.written(removal) == nullptr) {
    refuse_unused("max_deleted_percent", std::string("is not used without ") + removal,
                  std::string("remove it, or add ") + removal + ": true");
  }
}

void TaskReader::read_commits() {
  with_value("commit_every_rows", [&](const Value& rows) {
    if (rows.number < spec_.limits.min_rows) {
      refuse("is below min_rows, so a read that is too short could not roll back",
             "raise it, or lower min_rows");
    }
    if (spec_.source.parallel > 1)
      refuse("cannot be used with source.parallel", "use --shard instead");
    spec_.limits.commit_every_rows = rows.number;
  });
}

void TaskReader::read_hooks(const SchemeInfo* destination) {
  const bool ddl_commits = destination != nullptr && !destination->truncates;
  const auto read_into = [&](std::string_view key, std::vector<std::string>& statements) {
    with_value(key, [&](const Value& list) {
      for (size_t at = 0; at < list.sql.size(); ++at) {
        const std::string& statement = statements.emplace_back(
            read_sql(key, list.sql[at], "destination", [](std::string_view sql) {
              return single_statement(sql, "make each an entry of a list");
            }));
        if (statement.empty() || !may_end_transaction(statement, ddl_commits)) continue;
        refuse("has a statement, number " + std::to_string(at + 1) +
                   ", that could end the load's transaction",
               ddl_commits ? "on " + destination->scheme +
                                 " DDL and TRUNCATE commit too; use INSERT, UPDATE, DELETE, "
                                 "SELECT, CALL or SET"
                           : "remove it: rowlift begins and commits the transaction");
      }
    });
  };
  read_into("pre_sql", spec_.destination.pre_sql);
  read_into("post_sql", spec_.destination.post_sql);
}

}  // namespace rowlift::config
