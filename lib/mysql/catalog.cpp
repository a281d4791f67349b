#include "mysql/catalog.h"

#include <algorithm>

#include "core/text.h"
#include "mysql/types.h"

namespace rowlift::mysql {
namespace {

using sql::cell;

std::string why_unsupported(const std::string& kind, const std::string& engine) {
  if (kind.ends_with("VIEW")) return "is a view";
  const Names transactional = {"innodb",     "rocksdb", "tokudb",
                               "ndbcluster", "memsql",  "singlestore"};
  if (contains(transactional, to_lower(engine))) return "";
  return "uses the " + engine +
         " engine, which cannot roll back (ALTER TABLE ... ENGINE=InnoDB converts it)";
}

// InnoDB's own dictionary encodes any other character in a name.
bool is_plain_name(const std::string& name) {
  return std::ranges::all_of(
      name, [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; });
}

}  // namespace

TableName Catalog::qualified(const TableName& name) const {
  if (!name.schema.empty()) return name;
  if (connection_.server().database.empty()) {
    throw Error(ErrorCode::table_not_found,
                "nothing says which database holds the table " + name.name,
                "End the URI with /database, or write the table as database." + name.name + ".");
  }
  return {connection_.server().database, name.name};
}

std::string Catalog::is(const std::string& schema_column, const std::string& name_column,
                        const TableName& table) const {
  return schema_column + " = " + dialect_.string(table.schema) + " AND " + name_column + " = " +
         dialect_.string(table.name);
}

bool Catalog::has_table(const TableName& name) {
  return connection_.has_row("information_schema.TABLES WHERE " +
                             is("TABLE_SCHEMA", "TABLE_NAME", qualified(name)));
}

TableInfo Catalog::outline(const TableName& name) {
  TableInfo table{.name = qualified(name)};
  try {
    read_columns(table);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::table_not_found) throw;
    return table;
  }
  const sql::Rows rows = connection_.query(
      "SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, ENGINE, TABLE_COMMENT FROM "
      "information_schema.TABLES WHERE " +
      is("TABLE_SCHEMA", "TABLE_NAME", table.name));
  table.exists = true;
  if (!rows.empty()) {
    table.name = {cell(rows[0], 0), cell(rows[0], 1)};
    table.unsupported = why_unsupported(cell(rows[0], 2), cell(rows[0], 3));
    table.made_by_transform = cell(rows[0], 4).starts_with(kTransformMark);
  }
  table.id = connection_.server().id + "/" + dialect_.table(table.name);
  read_indexes(table);
  return table;
}

TableInfo Catalog::describe(const TableName& name) {
  TableInfo table = outline(name);
  if (!table.exists || !connection_.server().full_featured) return table;
  table.has_triggers =
      connection_.has_row("information_schema.TRIGGERS WHERE " +
                          is("EVENT_OBJECT_SCHEMA", "EVENT_OBJECT_TABLE", table.name));
  table.outbound = foreign_keys(is("TABLE_SCHEMA", "TABLE_NAME", table.name));
  return table;
}

void Catalog::read_columns(TableInfo& table) {
  bool may_hold_json = false;
  for (const TextRow& row :
       connection_.query("SHOW FULL COLUMNS FROM " + dialect_.table(table.name))) {
    ColumnInfo column{cell(row, 0), parse_type(cell(row, 1), cell(row, 2), connection_.server())};
    const std::string extra = to_lower(cell(row, 6));
    const auto says = [&](const char* words) { return extra.find(words) != std::string::npos; };
    if (row[2] && column.type.kind != Kind::json) column.collation = "COLLATE " + cell(row, 2);
    column.nullable = cell(row, 3) == "YES";
    column.has_default = row[5].has_value() || says("auto_increment");
    column.generated = says("virtual") || says("stored") || says("persistent") || says("computed");
    column.replaces_null =
        says("auto_increment") || (column.type.kind == Kind::timestamp_tz && !column.nullable);
    column.moves_on_update = says("on update");
    may_hold_json =
        may_hold_json || (connection_.server().mariadb && column.type.name == "longtext");
    table.columns.push_back(std::move(column));
  }
  if (!may_hold_json) return;
  for (const TextRow& check :
       connection_.query("SELECT CHECK_CLAUSE FROM information_schema.CHECK_CONSTRAINTS WHERE " +
                         is("CONSTRAINT_SCHEMA", "TABLE_NAME", table.name))) {
    for (ColumnInfo& column : table.columns) {
      if (column.type.name == "longtext" &&
          check[0] == "json_valid(" + dialect_.name(column.name) + ")")
        hold_json(column.type);
    }
  }
}

void Catalog::read_indexes(TableInfo& table) {
  for (const TextRow& row :
       connection_.query("SELECT INDEX_NAME, NON_UNIQUE, COLUMN_NAME, SUB_PART FROM "
                         "information_schema.STATISTICS WHERE " +
                         is("TABLE_SCHEMA", "TABLE_NAME", table.name) +
                         " AND INDEX_TYPE <> 'FULLTEXT' ORDER BY INDEX_NAME, SEQ_IN_INDEX")) {
    if (table.indexes.empty() || table.indexes.back().name != cell(row, 0)) {
      table.indexes.push_back({.name = cell(row, 0),
                               .primary = cell(row, 0) == "PRIMARY",
                               .unique = cell(row, 1) == "0"});
    }
    table.indexes.back().columns.push_back(cell(row, 2));
    if (row[3]) table.indexes.back().prefix = true;
  }
}

std::vector<ForeignKey> Catalog::foreign_keys(const std::string& condition) {
  std::vector<ForeignKey> keys;
  for (const TextRow& row : connection_.query(
           "SELECT CONSTRAINT_NAME, TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, "
           "REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME "
           "FROM information_schema.KEY_COLUMN_USAGE WHERE REFERENCED_TABLE_NAME IS NOT NULL AND " +
           condition + " ORDER BY TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, ORDINAL_POSITION")) {
    const TableName child{cell(row, 1), cell(row, 2)};
    const TableName parent{cell(row, 4), cell(row, 5)};
    if (keys.empty() || keys.back().name != cell(row, 0) || keys.back().child != child) {
      keys.push_back(
          {.name = cell(row, 0), .child = child, .parent = parent, .self = child == parent});
    }
    keys.back().child_columns.push_back(cell(row, 3));
    keys.back().parent_columns.push_back(cell(row, 6));
  }
  return keys;
}

// The standard views leave out keys from tables that the user has no rights on. InnoDB's do not.
std::optional<int64_t> Catalog::count_all_references(const TableName& table) {
  if (!is_plain_name(table.schema) || !is_plain_name(table.name)) return {};
  try {
    return connection_.number(
        std::string("SELECT COUNT(*) FROM information_schema.") +
        (connection_.server().mariadb ? "INNODB_SYS_FOREIGN" : "INNODB_FOREIGN") +
        " WHERE CAST(REF_NAME AS BINARY) = " + dialect_.string(table.schema + "/" + table.name));
  } catch (const Error& error) {
    if (is_retryable(error.code())) throw;
    return {};
  }
}

bool Catalog::sees_whole_schema(const std::string& schema) {
  return connection_.has_row(
             "information_schema.USER_PRIVILEGES WHERE PRIVILEGE_TYPE = 'SELECT'") ||
         connection_.has_row(
             "information_schema.SCHEMA_PRIVILEGES WHERE PRIVILEGE_TYPE = 'SELECT' AND " +
             dialect_.string(schema) + " LIKE TABLE_SCHEMA");
}

std::vector<std::string> Catalog::find_references(TableInfo& table, bool for_deleting) {
  if (!connection_.server().full_featured) return {};
  const std::optional<int64_t> count = count_all_references(table.name);
  if (count == 0) return {};
  table.inbound = foreign_keys(is("REFERENCED_TABLE_SCHEMA", "REFERENCED_TABLE_NAME", table.name));
  std::erase_if(table.inbound, [&](const ForeignKey& key) {
    return key.parent != table.name;
  });  // Another letter case.
  for (ForeignKey& key : table.inbound) {
    const auto rule = connection_.first_value(
        "SELECT UPDATE_RULE FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE " +
        is("CONSTRAINT_SCHEMA", "TABLE_NAME", key.child) +
        " AND CONSTRAINT_NAME = " + dialect_.string(key.name));
    key.changes_children = rule != "RESTRICT" && rule != "NO ACTION";
  }
  const std::string fix = "SELECT on the tables that refer to it";
  if (count > std::ssize(table.inbound)) {
    const std::string problem =
        "a table that the destination's user cannot see has a foreign key to " +
        table.name.display();
    if (for_deleting) throw Error(ErrorCode::permission_denied, problem, "Grant " + fix + ".");
    return {problem + ", which an update may cascade to; grant " + fix};
  }
  if (count || !for_deleting || sees_whole_schema(table.name.schema)) return {};
  return {"the destination's user cannot see whether a foreign key points at " +
          table.name.display() +
          ", so rows that refer to a deleted one would be left without it; grant SELECT on the "
          "database, or PROCESS"};
}

TableList Catalog::list_tables(const std::string& schema) {
  TableList list{connection_.server().database};
  for (const TextRow& row : connection_.query(
           "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_TYPE IN ('BASE TABLE', "
           "'SYSTEM VERSIONED') AND TABLE_SCHEMA = " +
           dialect_.string(qualified({schema, "*"}).schema))) {
    list.tables.push_back(cell(row, 0));
  }
  return list;
}

std::vector<TableLink> Catalog::find_links(const std::vector<TableName>& tables) {
  if (!connection_.server().full_featured) return {};
  std::vector<TableName> names;
  Names schemas;
  for (const TableName& table : tables) {
    const std::string& schema = names.emplace_back(qualified(table)).schema;
    if (!contains(schemas, schema)) schemas.push_back(schema);
  }
  std::vector<TableLink> links;
  for (const std::string& schema : schemas) {
    for (const ForeignKey& key : foreign_keys("TABLE_SCHEMA = " + dialect_.string(schema))) {
      for (size_t child = 0; child < names.size(); ++child) {
        for (size_t parent = 0; names[child] == key.child && parent < names.size(); ++parent) {
          if (names[parent] == key.parent)
            links.push_back({child, parent, key.child_columns, key.parent_columns});
        }
      }
    }
  }
  return links;
}

Names Catalog::views_reading(const TableName& table, const std::string& column) {
  Names views;
  for (const TextRow& row : connection_.query(
           "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.VIEWS WHERE "
           "INSTR(VIEW_DEFINITION, " +
           dialect_.string(dialect_.table(table)) + ") > 0 AND INSTR(VIEW_DEFINITION, " +
           dialect_.string("." + dialect_.name(column)) + ") > 0")) {
    views.push_back(cell(row, 0) + "." + cell(row, 1));
  }
  return views;
}

}  // namespace rowlift::mysql
