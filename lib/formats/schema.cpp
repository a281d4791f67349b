#include "formats/schema.h"

#include <algorithm>

#include "core/text.h"

namespace rowlift {
namespace {

using Meaning = Schema::Meaning;

struct NamedForm {
  std::string_view name;
  Schema::Form form;
};

constexpr NamedForm kAvroPrimitives[] = {
    {"null", Schema::Form::null},     {"boolean", Schema::Form::boolean},
    {"int", Schema::Form::integer},   {"long", Schema::Form::integer},
    {"float", Schema::Form::float32}, {"double", Schema::Form::float64},
    {"bytes", Schema::Form::bytes},   {"string", Schema::Form::string},
};

constexpr NamedForm kConnectForms[] = {
    {"boolean", Schema::Form::boolean}, {"int8", Schema::Form::integer},
    {"int16", Schema::Form::integer},   {"int32", Schema::Form::integer},
    {"int64", Schema::Form::integer},   {"float", Schema::Form::float32},
    {"double", Schema::Form::float64},  {"bytes", Schema::Form::bytes},
    {"string", Schema::Form::string},   {"struct", Schema::Form::record},
    {"array", Schema::Form::array},     {"map", Schema::Form::map},
};

struct LogicalType {
  std::string_view name;
  Meaning meaning;
  TimeUnit unit = TimeUnit::unknown;
};

constexpr LogicalType kLogicalTypes[] = {
    {"decimal", Meaning::decimal},
    {"uuid", Meaning::uuid},
    {"date", Meaning::date},
    {"time-millis", Meaning::time, TimeUnit::millis},
    {"time-micros", Meaning::time, TimeUnit::micros},
    {"timestamp-millis", Meaning::instant, TimeUnit::millis},
    {"timestamp-micros", Meaning::instant, TimeUnit::micros},
    {"timestamp-nanos", Meaning::instant, TimeUnit::nanos},
    {"local-timestamp-millis", Meaning::timestamp, TimeUnit::millis},
    {"local-timestamp-micros", Meaning::timestamp, TimeUnit::micros},
    {"local-timestamp-nanos", Meaning::timestamp, TimeUnit::nanos},
    {"org.apache.kafka.connect.data.Decimal", Meaning::decimal},
    {"org.apache.kafka.connect.data.Date", Meaning::date},
    {"org.apache.kafka.connect.data.Time", Meaning::time, TimeUnit::millis},
    {"org.apache.kafka.connect.data.Timestamp", Meaning::timestamp, TimeUnit::millis},
    {"io.debezium.data.VariableScaleDecimal", Meaning::decimal},
    {"io.debezium.data.Json", Meaning::json},
    {"io.debezium.data.Uuid", Meaning::uuid},
    {"io.debezium.time.Date", Meaning::date},
    {"io.debezium.time.IsoDate", Meaning::date},
    {"io.debezium.time.Time", Meaning::time, TimeUnit::millis},
    {"io.debezium.time.MicroTime", Meaning::time, TimeUnit::micros},
    {"io.debezium.time.NanoTime", Meaning::time, TimeUnit::nanos},
    {"io.debezium.time.IsoTime", Meaning::time},
    {"io.debezium.time.Timestamp", Meaning::timestamp, TimeUnit::millis},
    {"io.debezium.time.MicroTimestamp", Meaning::timestamp, TimeUnit::micros},
    {"io.debezium.time.NanoTimestamp", Meaning::timestamp, TimeUnit::nanos},
    {"io.debezium.time.IsoTimestamp", Meaning::timestamp},
    {"io.debezium.time.ZonedTimestamp", Meaning::instant},
};

[[noreturn]] void refuse_schema(const std::string& fault) {
  throw Undecodable("its schema " + fault);
}

const Datum& part_of(const Datum& definition, std::string_view name) {
  const Datum* part = definition.find(name);
  if (part == nullptr) refuse_schema("has a type without '" + std::string(name) + "'");
  return *part;
}

bool suits(Meaning meaning, Schema::Form form) {
  using enum Schema::Form;
  if (meaning == Meaning::decimal) return form == bytes || form == fixed || form == record;
  if (meaning == Meaning::uuid) return form == string || form == fixed;
  return form == string || (form == integer && meaning != Meaning::json);
}

// A logical type that is unknown, or does not suit its form, leaves the form to stand alone.
void give_meaning(std::string_view name, Schema& schema) {
  const auto* found = std::ranges::find(kLogicalTypes, name, &LogicalType::name);
  if (found == std::end(kLogicalTypes) || !suits(found->meaning, schema.form)) return;
  schema.meaning = found->meaning;
  schema.unit = found->unit;
}

void read_digits(const Datum& holder, std::string_view precision, Schema& schema) {
  schema.precision = parse_integer(holder.text_at(precision)).value_or(0);
  schema.scale = parse_integer(holder.text_at("scale")).value_or(0);
}

std::string type_name_of(const Schema& schema) {
  switch (schema.meaning) {
    case Meaning::decimal:
      return "decimal(" + std::to_string(schema.precision) + "," + std::to_string(schema.scale) +
             ")";
    case Meaning::date: return "date";
    case Meaning::time: return "time";
    case Meaning::timestamp: return "timestamp";
    case Meaning::instant: return "timestamptz";
    case Meaning::uuid: return "uuid";
    case Meaning::json: return "json";
    case Meaning::plain: break;
  }
  switch (schema.form) {
    case Schema::Form::boolean: return "bool";
    case Schema::Form::integer: return "int64";  // So that a later schema may widen it.
    case Schema::Form::float32: return "float32";
    case Schema::Form::float64: return "float64";
    case Schema::Form::bytes:
    case Schema::Form::fixed: return "binary";
    case Schema::Form::record:
    case Schema::Form::array:
    case Schema::Form::map: return "json";
    default: return "string";
  }
}

}  // namespace

const Schema& Schema::without_null() const {
  if (form != Form::choice) return *this;
  const auto has_values = [](const Member& branch) { return branch.schema->form != Form::null; };
  if (std::ranges::count_if(members, has_values) != 1) return *this;
  return *std::ranges::find_if(members, has_values)->schema;
}

const Schema* Schema::field(std::string_view name) const {
  if (form != Form::record) return nullptr;
  const auto found = std::ranges::find(members, name, &Member::name);
  return found == members.end() ? nullptr : found->schema;
}

Type Schema::column_type() const {
  if (std::optional<Type> type = message_type(type_name_of(without_null()))) return *type;
  return message_type("decimal").value();  // One whose digits are not known.
}

const Schema& SchemaSet::add_avro(const Datum& definition, const std::string& space) {
  if (definition.form == Datum::Form::string) return avro_called(definition.text, space);
  Schema& schema = schemas_.emplace_back();
  if (definition.form == Datum::Form::array) {
    schema.form = Schema::Form::choice;
    for (const Datum* at = definition.first(); at != definition.past(); at = at->past()) {
      schema.members.push_back({"", &add_avro(*at, space)});
    }
    return schema;
  }
  const Datum& type = part_of(definition, "type");
  const auto* primitive = std::ranges::find(kAvroPrimitives, type.text, &NamedForm::name);
  if (primitive != std::end(kAvroPrimitives)) {
    schema.form = primitive->form;
  } else if (type.text == "array" || type.text == "map") {
    const bool is_map = type.text == "map";
    schema.form = is_map ? Schema::Form::map : Schema::Form::array;
    schema.members.push_back(
        {"", &add_avro(part_of(definition, is_map ? "values" : "items"), space)});
  } else if (type.text == "record" || type.text == "enum" || type.text == "fixed") {
    add_named_avro(definition, space, schema);
  } else {
    return add_avro(type, space);
  }
  give_meaning(definition.text_at("logicalType"), schema);
  give_meaning(definition.text_at("connect.name"), schema);
  read_digits(definition, "precision", schema);
  return schema;
}

const Schema& SchemaSet::add_named_avro(const Datum& definition, std::string space,
                                        Schema& schema) {
  std::string_view name = part_of(definition, "name").text;
  if (const size_t dot = name.rfind('.'); dot != std::string_view::npos) {
    space = name.substr(0, dot);
    name.remove_prefix(dot + 1);
  } else if (const Datum* own = definition.find("namespace"); own != nullptr && !own->is_null()) {
    space = own->text;
  }
  named_[(space.empty() ? "" : space + ".") + std::string(name)] = &schema;

  const std::string_view type = definition.text_at("type");
  if (type == "fixed") {
    const int64_t size = parse_integer(definition.text_at("size")).value_or(-1);
    if (size < 0) refuse_schema("has a fixed without a size");
    schema.form = Schema::Form::fixed;
    schema.size = static_cast<size_t>(size);
    return schema;
  }
  schema.form = type == "enum" ? Schema::Form::enumeration : Schema::Form::record;
  const Datum& list = part_of(definition, type == "enum" ? "symbols" : "fields");
  for (const Datum* at = list.first(); at != list.past(); at = at->past()) {
    if (type == "enum") {
      schema.members.push_back({std::string(at->text)});
    } else {
      const Schema& field = add_avro(part_of(*at, "type"), space);
      schema.members.push_back({std::string(part_of(*at, "name").text), &field});
    }
  }
  return schema;
}

const Schema& SchemaSet::avro_called(std::string_view name, const std::string& space) {
  const auto* primitive = std::ranges::find(kAvroPrimitives, name, &NamedForm::name);
  if (primitive != std::end(kAvroPrimitives)) return schemas_.emplace_back(Schema{primitive->form});
  for (const std::string& full : {space + "." + std::string(name), std::string(name)}) {
    if (const auto found = named_.find(full); found != named_.end()) return *found->second;
  }
  refuse_schema("uses the unknown type '" + excerpt(name) + "'");
}

const Schema& SchemaSet::add_connect(const Datum& definition) {
  const std::string_view type = part_of(definition, "type").text;
  const auto* found = std::ranges::find(kConnectForms, type, &NamedForm::name);
  if (found == std::end(kConnectForms))
    refuse_schema("uses the unknown type '" + excerpt(type) + "'");
  Schema& schema = schemas_.emplace_back(Schema{found->form});
  give_meaning(definition.text_at("name"), schema);
  if (const Datum* parameters = definition.find("parameters")) {
    read_digits(*parameters, "connect.decimal.precision", schema);
  }
  if (schema.form == Schema::Form::record) {
    const Datum& fields = part_of(definition, "fields");
    for (const Datum* at = fields.first(); at != fields.past(); at = at->past()) {
      schema.members.push_back({std::string(part_of(*at, "field").text), &add_connect(*at)});
    }
  } else if (schema.form == Schema::Form::array || schema.form == Schema::Form::map) {
    schema.members.push_back(
        {"", &add_connect(part_of(definition, type == "map" ? "values" : "items"))});
  }
  return schema;
}

void annotate(Datum& datum, const Schema& schema) {
  datum.schema = &schema;
  const bool has_items =
      datum.is_object() ? schema.form == Schema::Form::map : schema.form == Schema::Form::array;
  if (!has_items && schema.form != Schema::Form::record) return;
  size_t place = 0;
  for (Datum* at = &datum + 1; at != datum.past(); at += at->span, ++place) {
    const bool in_order =
        place < schema.members.size() && same_bytes(schema.members[place].name, at->name);
    const Schema* member = has_items  ? schema.members.front().schema
                           : in_order ? schema.members[place].schema
                                      : schema.field(at->name);
    if (member != nullptr) annotate(*at, *member);
  }
}

}  // namespace rowlift
