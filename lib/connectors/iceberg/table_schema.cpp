#include "connectors/iceberg/table_schema.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "connectors/iceberg/options.h"
#include "connectors/iceberg/transform.h"
#include "connectors/iceberg/types.h"
#include "core/error.h"
#include "core/text.h"

namespace rowlift::iceberg {
namespace {

using nlohmann::json;

// Only on the tables that a pipeline created.
const std::string kWriteModeProperty = "rowlift.write-mode";
constexpr int kFirstPartitionId = 1000;

// As a file spells it.
std::string spelled(const PartitionRule& rule) {
  std::string_view word = rule.transform;
  const std::string_view width = cut_after(word, '[');
  return std::string(word) + "(" +
         (width.empty() ? "" : std::string(width.substr(0, width.size() - 1)) + ", ") +
         rule.column + ")";
}

bool is_period(const PartitionRule& rule) {
  return contains({"year", "month", "day", "hour"}, rule.transform);
}

// The file's partitionBy, with the columns named as the table has them.
std::vector<PartitionRule> wanted_rules(const WritePlan& plan) {
  const std::vector<ColumnInfo>& columns = plan.table.columns;
  const std::string target = plan.table.name.display();
  std::vector<PartitionRule> rules;
  for (PartitionRule rule : partitions_of(plan)) {
    const ColumnInfo& column =
        columns[require_column(columns, rule.column, "partitionBy", "the columns of " + target)];
    rule.column = column.name;
    if (!Transform::of(rule.transform, parse_type(column.type.name))) {
      throw Error(ErrorCode::type_mismatch,
                  target + " cannot be partitioned by " + spelled(rule) + ", as the column is " +
                      column.type.name,
                  "year, month and day take a date or a timestamp, and hour a timestamp; truncate "
                  "takes an integer, a decimal, a string or binary; none takes a float.");
    }
    const auto repeats = [&](const PartitionRule& other) {
      return other == rule || (other.column == rule.column && is_period(other) && is_period(rule));
    };
    if (std::ranges::any_of(rules, repeats)) {
      throw Error(ErrorCode::unsupported_table,
                  "partitionBy of " + target + " has " + spelled(rule) +
                      " beside another entry that divides " + rule.column + " the same way",
                  "Keep the finer of the two.");
    }
    rules.push_back(rule);
  }
  return rules;
}

[[noreturn]] void refuse_table(const Table& table, const std::string& cause,
                               const std::string& fix) {
  throw Error(ErrorCode::unsupported_table, table.name.display() + " " + cause,
              fix + ", or choose another target.");
}

void check_partitions(const WritePlan& plan, const Table& table) {
  std::vector<PartitionRule> present;
  for (const PartitionField& part : table.spec.fields) {
    transform_of(table, part);
    if (part.transform != "void")
      present.push_back({part.transform, table.field(part.source_id)->name});
  }
  const std::vector<PartitionRule> wanted = wanted_rules(plan);
  if (wanted.empty() || std::ranges::is_permutation(wanted, present)) return;
  refuse_table(table,
               "is partitioned by " + (present.empty() ? "nothing" : join(present, ", ", spelled)) +
                   ", and partitionBy says " + join(wanted, ", ", spelled),
               "Change the table's partitioning with another engine, remove partitionBy");
}

void check_mode(const WritePlan& plan, const Table& table) {
  const std::string mode = write_mode_of(plan.method);
  if (const std::string made_for = table.property(kWriteModeProperty, mode); made_for != mode) {
    refuse_table(table, "was created for the write mode " + made_for, "Set writeMode to that");
  }
  Names key;
  for (const size_t at : plan.key) {
    key.push_back(plan.columns[at].name);
    if (!is_float(plan.columns[at].type.kind)) continue;
    refuse_table(table,
                 "has a float in its key, " + key.back() + ", which Iceberg cannot delete by",
                 "Name another key with primaryKey");
  }
  Names identifiers;
  for (const int id : table.identifier_ids) {
    identifiers.push_back(table.field(id) != nullptr ? table.field(id)->name : "a nested field");
  }
  if (identifiers.empty() || same_set(identifiers, key)) return;
  refuse_table(
      table,
      "identifies its rows by (" + join(identifiers) + "), and " +
          (key.empty() ? "the write mode append repeats them" : "the key is (" + join(key) + ")"),
      "Use writeMode: upsert with that primaryKey");
}

std::string partition_name(const PartitionRule& rule, Names& taken) {
  if (rule.transform == "identity") return rule.column;
  std::string name = rule.column + "_" + rule.transform.substr(0, rule.transform.find(']'));
  std::replace(name.begin() + std::ssize(rule.column), name.end(), '[', '_');
  while (contains(taken, name)) name += "_";
  taken.push_back(name);
  return name;
}

Properties new_properties(const WritePlan& plan) {
  return {{"format-version", "2"},
          {"write.metadata.delete-after-commit.enabled", "true"},
          {"write.parquet.compression-codec", "zstd"},
          {kWriteModeProperty, write_mode_of(plan.method)}};
}

json field_json(int id, const ColumnInfo& column) {
  return {{"id", id},
          {"name", column.name},
          {"required", !column.nullable},
          {"type", column.type.name}};
}

std::string spark_type(const std::string& name) {
  static const Properties renamed = {{"long", "bigint"},
                                     {"timestamp", "timestamp_ntz"},
                                     {"timestamptz", "timestamp"},
                                     {"time", "string"},
                                     {"uuid", "string"}};
  return renamed.contains(name) ? renamed.at(name) : name;
}

}  // namespace

TableInfo info_of(const Table& table) {
  TableInfo info{.name = table.name, .exists = true, .id = table.uuid};
  for (const Field& field : table.fields) {
    info.columns.push_back(
        {.name = field.name, .type = value_type(field.type), .nullable = !field.required});
  }
  info.made_by_pipeline = table.properties.contains(kWriteModeProperty);
  if (table.format_version != 2) {
    info.unsupported = "is of Iceberg's format version " + std::to_string(table.format_version) +
                       ", and rowlift writes version 2";
  } else if (table.properties.contains("encryption.key-id")) {
    info.unsupported = "is encrypted, and rowlift writes plain files";
  }
  return info;
}

const Field& field_for(const Table& table, const ColumnInfo& column) {
  const Field* field = table.field(column.name);
  if (field == nullptr || parse_type(column.type.name).primitive != field->type.primitive ||
      parse_type(column.type.name).scale != field->type.scale) {
    throw Error(ErrorCode::transaction_conflict,
                table.name.display() + "." + column.name + " was altered while the pipeline ran",
                "Run the pipeline again.");
  }
  if (field->type.primitive == Primitive::unsupported) {
    refuse_table(table,
                 "has the column " + column.name + " as " + field->type.name +
                     ", which rowlift does not write",
                 "Make it a string");
  }
  return *field;
}

std::vector<std::string> check_schema(const WritePlan& plan, const Table* table) {
  std::vector<std::string> warnings;
  const std::string target = plan.table.name.display();
  const auto follows_key = [&](const PartitionRule& rule) {
    return std::ranges::count(plan.key, position_of(plan.columns, rule.column)) > 0;
  };
  if (!std::ranges::all_of(wanted_rules(plan), follows_key) && plan.method == Write::merge) {
    warnings.push_back(target +
                       " is partitioned by a column outside its key, so its deletes span "
                       "partitions; ClickHouse ignores such deletes, and shows old rows");
  }
  if (table == nullptr) return warnings;
  for (const ColumnInfo& column : plan.columns) field_for(*table, column);
  check_mode(plan, *table);
  check_partitions(plan, *table);
  if (plan.method == Write::append || plan.table.made_by_pipeline) return warnings;
  Names unwritten;
  for (const Field& field : table->fields) {
    if (!position_of(plan.columns, field.name)) unwritten.push_back(field.name);
  }
  if (!unwritten.empty()) {
    warnings.push_back(
        "an update replaces the whole row of " + target +
        ", so whichever of these the source lacks must stay NULL: " + join(unwritten));
  }
  return warnings;
}

json create_request(const WritePlan& plan) {
  const auto id_at = [](size_t at) { return static_cast<int>(at) + 1; };
  json schema = {{"type", "struct"}, {"schema-id", 0}};
  for (size_t at = 0; at < plan.columns.size(); ++at) {
    schema["fields"].push_back(field_json(id_at(at), plan.columns[at]));
  }
  for (const size_t at : plan.key) schema["identifier-field-ids"].push_back(id_at(at));

  PartitionSpec spec;
  Names taken = names_of(plan.columns);
  for (const PartitionRule& rule : wanted_rules(plan)) {
    spec.fields.push_back({id_at(position_of(plan.columns, rule.column).value()),
                           kFirstPartitionId + static_cast<int>(spec.fields.size()),
                           partition_name(rule, taken), rule.transform});
  }
  return {{"name", plan.table.name.name},
          {"schema", schema},
          {"partition-spec", {{"spec-id", 0}, {"fields", spec.fields_json()}}},
          {"stage-create", false},
          {"properties", new_properties(plan)}};
}

std::string spark_statement(const WritePlan& plan) {
  const auto quoted = [](std::string_view name) { return enclose(name, '`'); };
  const TableName& name = plan.table.name;
  std::string text = "CREATE TABLE " + join(split(name.schema, '.'), ".", quoted) + "." +
                     quoted(name.name) + " (\n";
  text += join(plan.columns, ",\n", [&](const ColumnInfo& column) {
    return "  " + quoted(column.name) + " " + spark_type(column.type.name) +
           (column.nullable ? "" : " NOT NULL");
  });
  text += "\n) USING iceberg\n";
  if (const std::vector<PartitionRule> rules = wanted_rules(plan); !rules.empty()) {
    const auto show = [&](const PartitionRule& rule) {
      return spelled({rule.transform, quoted(rule.column)});
    };
    text += "PARTITIONED BY (" + join(rules, ", ", show) + ")\n";
  }
  return text + "TBLPROPERTIES ('format-version' = '2');";
}

json propose_columns(const Table& table, const std::vector<ColumnInfo>& columns) {
  json schema = json::parse(table.schema_json);
  int last_id = table.last_column_id;
  for (const ColumnInfo& column : columns) {
    if (table.field(column.name) == nullptr)
      schema["fields"].push_back(field_json(++last_id, column));
  }
  if (last_id == table.last_column_id) return nullptr;
  schema["schema-id"] = table.last_schema_id + 1;
  return {{"requirements",
           {{{"type", "assert-current-schema-id"}, {"current-schema-id", table.schema_id}},
            {{"type", "assert-last-assigned-field-id"},
             {"last-assigned-field-id", table.last_column_id}}}},
          {"updates",
           {{{"action", "add-schema"}, {"schema", schema}, {"last-column-id", last_id}},
            {{"action", "set-current-schema"}, {"schema-id", -1}}}}};
}

json propose_unpartitioned_spec(const Table& table) {
  if (table.unpartitioned_spec() != nullptr) return nullptr;
  const int id = std::ranges::max(table.specs, {}, &PartitionSpec::id).id + 1;
  const json update = {{"action", "add-spec"},
                       {"spec", {{"spec-id", id}, {"fields", json::array()}}}};
  return {{"updates", json::array({update})}};
}

}  // namespace rowlift::iceberg
