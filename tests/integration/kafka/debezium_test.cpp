// What Debezium's events leave unsaid: unchanged values, renamed fields and flattened deletes.
#include "kafka/broker.h"

namespace rowlift::test {
namespace {

const std::string kLeftOut = R"("__debezium_unavailable_value")";
const std::string kLeftOutBytes = R"("X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==")";

// `fields` follow the id in the row.
Record event_of(const std::string& op, int id, const std::string& fields = "", int partition = 0) {
  const std::string key = R"({"id":)" + std::to_string(id);
  const std::string row = key + (fields.empty() ? "" : "," + fields) + "}";
  return {R"({"op":")" + op + (op == "d" ? R"(","before":)" : R"(","after":)") + row + "}",
          key + "}", partition};
}

class DebeziumBox : public TopicBox {
 public:
  DebeziumBox(const Server& sink, const std::string& columns, int partitions = 1)
      : TopicBox(sink, partitions) {
    source_keys = "partitionedByPrimaryKey: true";
    declare(columns);
  }

  void declare(const std::string& columns) {
    tables = topic_mirror("primaryKey: id, columns: {id: int32, " + columns + "}");
  }
  Outcome deliver(const std::vector<Record>& records) {
    topic.send(records);
    return catch_up();
  }
};

const std::string kBodyColumns = "n: int32, body: string";

Record body_event(const std::string& op, int id, int n, const std::string& body = "") {
  return event_of(
      op, id,
      R"("n":)" + std::to_string(n) + R"(,"body":)" + (body.empty() ? kLeftOut : json_quote(body)));
}

void check_that_values_stay(const Server& sink) {
  DebeziumBox box(sink, kBodyColumns + ", data: binary");
  const auto with_data = [](int n, const std::string& body, const std::string& data) {
    return R"("n":)" + std::to_string(n) + R"(,"body":)" + body + R"(,"data":)" + data;
  };
  REQUIRE_THAT(box.deliver({event_of("c", 1, with_data(0, R"("long")", R"("AP9c")")),
                            event_of("c", 2, with_data(0, R"("old")", "null")),
                            event_of("c", 3, with_data(0, R"("gone")", "null"))}),
               Streams("inserted 3"));
  REQUIRE_THAT(
      box.deliver({event_of("u", 2, with_data(1, R"("later")", "null")), event_of("d", 3)}),
      Streams("updated 1, deleted 1"));

  // Enough for several batches, so that values come from the target and from uncommitted rows.
  std::vector<Record> events = {event_of("c", 4, with_data(0, R"("new")", R"("AQ==")"))};
  for (int n = 1; n <= 300; ++n) {
    for (const int id : {1, 2, 4})
      events.push_back(event_of("u", id, with_data(n, kLeftOut, kLeftOutBytes)));
  }
  events.push_back(event_of("u", 4, with_data(301, R"("newer")", kLeftOutBytes)));
  events.push_back(event_of("u", 4, with_data(302, kLeftOut, kLeftOutBytes)));
  REQUIRE_THAT(box.deliver(events), Streams("inserted 1, updated 902"));
  const std::string hex = sink.is_postgres() ? "encode(data, 'hex')" : "lower(hex(data))";
  CHECK(box.mirrored("id, n, body, " + hex) ==
        "1|300|long|00ff5c; 2|300|later|NULL; 4|302|newer|01");

  CHECK_THAT(box.deliver({event_of("u", 3, with_data(1, kLeftOut, "null"))}),
             Stops("row_error", {"column body", "no row", "REPLICA IDENTITY FULL"}));
  box.source_keys += ", onDecodeError: skip";
  CHECK(box.deliver({event_of("u", 1, with_data(301, kLeftOut, "null"))}).counters() ==
        "read 2, updated 1, failed 1");
  CHECK(box.mirrored("id, n, length(body)") == "1|301|4; 2|300|5; 4|302|5");
}

TEST_CASE("a value that Debezium left out stays as it is stored", "[kafka][debezium]") {
  check_that_values_stay(GENERATE(postgres(), mariadb(), mysql(), clickhouse()));
}

TEST_CASE("a value that Debezium left out stays in Iceberg", "[kafka][debezium][iceberg]") {
  check_that_values_stay(iceberg());
}

void check_lookup_by_each_key_type(const Server& sink) {
  TopicBox box(sink);
  box.source_keys = "partitionedByPrimaryKey: true";
  box.tables = box.topic_mirror(
      "primaryKey: [code, day, seen, token, price, big, ok], columns: {code: string, day: date, "
      "seen: timestamptz, token: uuid, price: 'decimal(9,2)', big: 'decimal(30,2)', ok: bool, n: "
      "int32, body: string}");
  const auto event = [](const std::string& op, int n, const std::string& body) -> Record {
    return {
        R"({"op":")" + op +
        R"(","after":{"code":"a'\\b","day":-165,"seen":"2024-03-10T02:30:00.5Z",)"
        R"("token":"0b9f3c1e-5a4d-4c7b-9e21-7d6f8a2b3c4d","price":-1.5,"big":-2.25,"ok":true,"n":)" +
        std::to_string(n) + R"(,"body":)" + body + "}}"};
  };
  box.topic.send({event("c", 1, R"("kept")")});
  REQUIRE_THAT(box.catch_up(), Streams("inserted 1"));
  box.topic.send({event("u", 2, kLeftOut)});
  REQUIRE_THAT(box.catch_up(), Streams("updated 1"));
  CHECK(box.mirrored("n, body") == "2|kept");
}

TEST_CASE("a stored value is found by a key of any type", "[kafka][debezium]") {
  check_lookup_by_each_key_type(GENERATE(postgres(), mariadb(), mysql(), clickhouse()));
}

TEST_CASE("a stored value is found in Iceberg by a key of any type", "[kafka][debezium][iceberg]") {
  check_lookup_by_each_key_type(iceberg());
}

TEST_CASE("Debezium's placeholder is known in arrays and maps", "[kafka][debezium]") {
  Strings numbers;
  for (const char byte : kLeftOut.substr(1, kLeftOut.size() - 2))
    numbers.push_back(std::to_string(int{byte}));
  const std::string entry = "{" + kLeftOut + ":" + kLeftOut + "}";
  const Strings forms = {"[" + kLeftOut + "]",
                         "[" + kLeftOutBytes + "]",
                         "[" + join(numbers, ",") + "]",
                         R"(["b68a35a7-17ad-35b3-af2a-ae46edb4545a"])",
                         entry,
                         json_quote(entry)};
  DebeziumBox box(postgres(), "v: json");
  REQUIRE_THAT(box.deliver({event_of("c", 1, R"("v":[1,2])")}), Streams("inserted 1"));
  for (const std::string& form : forms) {
    CAPTURE(form);
    REQUIRE_THAT(box.deliver({event_of("u", 1, R"("v":)" + form)}), Streams("updated 1"));
    CHECK(box.mirrored("id, v") == "1|[1,2]");
  }

  // A log has no stored value to keep.
  box.tables = box.topic_log("columns: {id: int32, v: json}");
  box.source_keys += ", onDecodeError: skip";
  CHECK(box.catch_up().counters() == "read 7, inserted 1, failed 6");
  CHECK(box.logged("v") == "[1,2]");
}

void die_at_each_point(const Server& sink) {
  DebeziumBox box(sink, kBodyColumns);
  REQUIRE_THAT(box.deliver({body_event("c", 1, 0, "kept"), body_event("c", 2, 0, "doomed")}),
               Streams("inserted 2"));
  Strings points = commit_points(sink);
  points.insert(points.end(), {"before_commit", "before_acknowledge"});
  int n = 0;
  for (const std::string& point : points) {
    CAPTURE(point);
    box.topic.send({body_event("u", 1, ++n), body_event("u", 2, n), event_of("d", 2)});
    die_at(box, box.file(), point);
    REQUIRE_THAT(box.deliver({body_event("c", 2, n, "again"), body_event("u", 2, ++n)}), Streams());
    CHECK(box.mirrored("id, n, body") ==
          "1|" + std::to_string(n - 1) + "|kept; 2|" + std::to_string(n) + "|again");
  }
}

TEST_CASE("stored values stay through each failure point", "[kafka][debezium][points]") {
  die_at_each_point(GENERATE(postgres(), mariadb(), clickhouse()));
}

TEST_CASE("stored values stay in Iceberg through each failure point",
          "[kafka][debezium][points][iceberg]") {
  die_at_each_point(iceberg());
}

TEST_CASE("a field that Debezium renames stops the pipeline", "[kafka][debezium]") {
  DebeziumBox box(postgres(), "name: string, note: string", 2);
  // A field may arrive late, and the file may leave some out.
  REQUIRE_THAT(box.deliver({event_of("c", 1, R"("name":"a","other":1)", 0),
                            event_of("u", 1, R"("name":"a","other":1,"note":"x")", 0),
                            event_of("c", 2, R"("name":"b","other":1)", 1)}),
               Streams("inserted 2, updated 1"));

  CHECK_THAT(box.deliver({event_of("u", 1, R"("title":"c","other":1,"note":"x")", 0)}),
             Stops("schema_drift", {"field name", "`from`"}));
  CHECK(box.mirrored("id, name") == "1|a; 2|b");

  // The other partition has yet to reach the rename.
  box.declare("name: {type: string, from: title}, note: string");
  CHECK_THAT(box.deliver({event_of("u", 2, R"("name":"d","other":1,"note":null)", 1)}),
             Streams("updated 2"));
  CHECK(box.mirrored("id, name") == "1|c; 2|d");
}

TEST_CASE("a rename is seen in a partition's first row", "[kafka][debezium]") {
  DebeziumBox box(postgres(), "name: string", 3);
  REQUIRE_THAT(box.deliver({event_of("c", 1, R"("name":"a")", 0)}), Streams("inserted 1"));
  CHECK_THAT(box.deliver({event_of("c", 2, R"("title":"b")", 1)}),
             Stops("schema_drift", {"field name"}));

  box.declare("name: {type: string, from: title}");
  REQUIRE_THAT(box.deliver({event_of("u", 1, R"("title":"c")", 0)}), Streams());
  CHECK_THAT(box.deliver({event_of("c", 3, R"("name":"late")", 2)}), Streams("inserted 1"));
  CHECK(box.mirrored("id, name") == "1|c; 2|b; 3|late");
}

std::string with_schema(const std::string& field, const std::string& payload) {
  return R"({"schema":{"type":"struct","fields":[{"type":"int32","field":"id"},)"
         R"({"type":"string","field":")" +
         field + R"("},{"type":"string","field":"__deleted"}]},"payload":)" + payload + "}";
}

TEST_CASE("a rename stops a pipeline whose columns come from schemas", "[kafka][debezium]") {
  TopicBox box(postgres());
  box.source_keys = "partitionedByPrimaryKey: true";
  box.tables = box.topic_mirror("primaryKey: id");
  box.topic.send({{with_schema("name", R"({"id":1,"name":"a","__deleted":"false"})")},
                  {with_schema("title", R"({"id":1,"title":"b","__deleted":"false"})")}});

  CHECK_THAT(box.catch_up(), Stops("schema_drift", {"field name"}));
  CHECK(box.mirrored("*") == "1|a|false");
}

TEST_CASE("a flattened row that says it was deleted is a delete", "[kafka][debezium]") {
  DebeziumBox box(postgres(), "name: string");
  SchemaServer registry;
  std::vector<Record> records;
  SECTION("in Avro") {
    using namespace std::string_literals;
    registry.add(1, R"({"type":"record","name":"Value","fields":[{"name":"id","type":"int"},)"
                    R"({"name":"name","type":"string"},{"name":"__deleted","type":"string"}]})");
    box.source_keys += ", format: avro, schemaRegistry: '" + registry.uri() + "'";
    for (const std::string& body : {"\2\2a\12false"s, "\4\2b\12false"s, "\2\0\10true"s})
      records.push_back({"\0\0\0\0\1"s + body});
    records.push_back({{}, "1"});
  }
  SECTION("in JSON") {
    records = {{R"({"id":1,"name":"a","__deleted":"false"})"},
               {R"({"id":2,"name":"b","__deleted":false})"},
               {R"({"__deleted":"true"})", R"({"id":1})"},
               {{}, R"({"id":1})"}};
  }
  CHECK_THAT(box.deliver(records), Streams("inserted 2, deleted 1"));
  CHECK(box.mirrored("id, name") == "2|b");
}

TEST_CASE("a message's decimal is rounded only on request", "[kafka][debezium][decimals]") {
  DebeziumBox box(postgres(), "price: 'decimal(10,2)'");
  CHECK_THAT(box.deliver({event_of("c", 1, R"("price":1.2345)")}),
             Stops("row_error", {"column price", "sink.onPrecisionLoss: round"}));

  box.sink_keys = "onPrecisionLoss: round";
  CHECK_THAT(box.catch_up(), Streams("inserted 1") && WarnsOnce("rounded"));
  CHECK(box.mirrored("id, price") == "1|1.23");
}

TEST_CASE("a moment early in 1970 is not taken for a recent one", "[kafka][debezium]") {
  DebeziumBox box(postgres(), "seen: timestamp");
  REQUIRE_THAT(box.deliver({event_of("c", 1, R"("seen":1710037800000000)")}), Streams());
  CHECK_THAT(box.deliver({event_of("c", 2, R"("seen":2678400000000)")}),
             Stops("row_error", {"column seen", "`unit`"}));

  box.declare("seen: {type: timestamp, unit: us}");
  CHECK_THAT(box.catch_up(), Streams("inserted 1"));
  CHECK(box.mirrored("id, seen") == "1|2024-03-10 02:30:00; 2|1970-02-01 00:00:00");
}

}  // namespace
}  // namespace rowlift::test
