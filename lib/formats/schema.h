#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/datum.h"
#include "formats/message_type.h"

namespace rowlift {

// One type of an Avro schema, or of the Connect schema that stands beside a JSON payload.
struct Schema {
  enum class Form : uint8_t {
    null,
    boolean,
    integer,
    float32,
    float64,
    bytes,
    string,
    fixed,
    enumeration,
    record,
    array,
    map,
    choice,
  };
  // What a value stands for, beyond its form.
  enum class Meaning : uint8_t { plain, decimal, date, time, timestamp, instant, uuid, json };

  struct Member {
    std::string name;
    const Schema* schema = nullptr;
  };

  Form form = Form::null;
  Meaning meaning = Meaning::plain;
  TimeUnit unit = TimeUnit::unknown;
  int64_t precision = 0;  // Of a decimal; zero if not known.
  int64_t scale = 0;
  size_t size = 0;              // Of a fixed.
  std::vector<Member> members;  // Fields, labels or branches; or the one type of the items.

  // The one branch of a choice between it and null; else this.
  const Schema& without_null() const;
  const Schema* field(std::string_view name) const;
  // The type of a column that holds each of its values.
  Type column_type() const;
};

// Owns the types of one schema, which may refer to each other in circles. Throws Undecodable.
class SchemaSet {
 public:
  // Later schemas may use the names that earlier ones define.
  const Schema& add_avro(const Datum& definition) { return add_avro(definition, ""); }
  const Schema& add_connect(const Datum& definition);

 private:
  const Schema& add_avro(const Datum& definition, const std::string& space);
  const Schema& add_named_avro(const Datum& definition, std::string space, Schema& schema);
  const Schema& avro_called(std::string_view name, const std::string& space);

  std::deque<Schema> schemas_;
  std::map<std::string, const Schema*> named_;
};

// Gives a JSON payload's values their types.
void annotate(Datum& datum, const Schema& schema);

}  // namespace rowlift
